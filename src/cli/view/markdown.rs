//! Markdown, as a page. A link shows where it leads, and is never made clickable.

use nu_ansi_term::Style;
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{Canvas, Line, Page, Tone};

/// Anything deeper is shown as it was written.
const DEEPEST: usize = 24;

/// What to show after a link with this address.
type Target = fn(&str) -> Option<String>;

/// A model's words.
pub fn quote(markdown: &str) -> Page {
    page(markdown, super::canvas(), |address| Some(address.into())).marked().indented()
}

pub fn page(markdown: &str, canvas: Canvas, target: Target) -> Page {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let events: Vec<_> = Parser::new_ext(markdown, options).collect();
    let mut depth = 0;
    for event in &events {
        depth = depth + usize::from(matches!(event, Event::Start(_))) - usize::from(matches!(event, Event::End(_)));
        if depth > DEEPEST {
            return Page::text(Tone::Plain, markdown);
        }
    }
    Page::paragraphs(Reader { events: events.into_iter(), canvas, target }.blocks(Style::new()))
}

/// Each method reads up to the end of the element that it is called in.
struct Reader<'a> {
    events: std::vec::IntoIter<Event<'a>>,
    canvas: Canvas,
    target: Target,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<Event<'a>> {
        self.events.next().filter(|event| !matches!(event, Event::End(_)))
    }

    fn blocks(&mut self, style: Style) -> Vec<Page> {
        let (mut blocks, mut loose) = (Vec::new(), Vec::new());
        while let Some(event) = self.next() {
            let block = match event {
                Event::Start(Tag::Paragraph) => Page::from_iter(self.lines(style)),
                Event::Start(Tag::Heading { .. }) => Page::from_iter(self.lines(style.bold())),
                Event::Start(Tag::BlockQuote(_)) => {
                    Page::paragraphs(self.blocks(style.italic())).with_margin(Tone::Faint, "> ", "> ")
                }
                Event::Start(Tag::CodeBlock(_)) => Page::text(Tone::Code, &self.verbatim()).indented(),
                Event::Start(Tag::HtmlBlock) => Page::text(style, &self.verbatim()),
                Event::Start(Tag::List(first)) => self.list(first, style),
                Event::Start(Tag::Table(_)) => self.table(style),
                Event::Rule => Line::new(Tone::Faint, "───").into(),
                // The items of a tight list have no paragraphs.
                inline => {
                    self.inline(inline, style, &mut loose);
                    continue;
                }
            };
            blocks.extend([Page::from_iter(loose.drain(..)), block]);
        }
        blocks.push(Page::from_iter(loose));
        blocks
    }

    fn list(&mut self, mut number: Option<u64>, style: Style) -> Page {
        let mut list = Page::default();
        while self.next().is_some() {
            let label = number.map_or_else(|| "• ".to_owned(), |number| format!("{number}. "));
            number = number.map(|number| number + 1);
            let item = Page::from_iter(self.blocks(style));
            list = list.and(if item.is_empty() { Page::blank() } else { item }.labelled(Tone::Plain, &label));
        }
        list
    }

    fn table(&mut self, style: Style) -> Page {
        let mut rows = Vec::new();
        while let Some(row) = self.next() {
            let style = if row == Event::Start(Tag::TableHead) { style.bold() } else { style };
            let cell = || self.next().map(|_| self.lines(style).into_iter().fold(Line::default(), Line::then));
            rows.push(std::iter::from_fn(cell).collect());
        }
        Page::table(rows, self.canvas)
    }

    fn verbatim(&mut self) -> String {
        let texts = std::iter::from_fn(|| self.next()).filter_map(|event| match event {
            Event::Text(text) | Event::Html(text) => Some(text.into_string()),
            _ => None,
        });
        texts.collect()
    }

    fn lines(&mut self, style: Style) -> Vec<Line> {
        let mut lines = Vec::new();
        self.inlines(style, &mut lines);
        lines
    }

    fn inlines(&mut self, style: Style, lines: &mut Vec<Line>) {
        while let Some(event) = self.next() {
            self.inline(event, style, lines);
        }
    }

    fn inline(&mut self, event: Event<'_>, style: Style, lines: &mut Vec<Line>) {
        match event {
            Event::Text(text) | Event::InlineHtml(text) => append(lines, Line::new(style, text)),
            Event::Code(code) => append(lines, Line::default().and_code(&code)),
            Event::SoftBreak | Event::HardBreak => lines.push(Line::default()),
            Event::Start(Tag::Strong) => self.inlines(style.bold(), lines),
            Event::Start(Tag::Strikethrough) => self.inlines(style.strikethrough(), lines),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let is_bare =
                    matches!(self.events.as_slice(), [Event::Text(text), Event::End(_), ..] if *text == dest_url);
                self.inlines(style.underline(), lines);
                if let Some(target) = (self.target)(&dest_url).filter(|_| !is_bare) {
                    append(lines, Line::new(Tone::Faint, format!(" ({target})")));
                }
            }
            Event::Start(_) => self.inlines(style.italic(), lines),
            _ => {}
        }
    }
}

fn append(lines: &mut Vec<Line>, more: Line) {
    let last = lines.pop().unwrap_or_default();
    lines.push(last.then(more));
}
