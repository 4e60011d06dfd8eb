//! Markdown, as a page. A link shows where it leads, and is never made clickable.

use nu_ansi_term::Style;
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::{Canvas, Line, Page, Tone};

/// Anything deeper is shown as it was written.
const DEEPEST: usize = 24;

#[derive(Clone, Copy)]
pub enum Author {
    Model,
    /// With what to show after a link to an address.
    Manual(fn(&str) -> Option<String>),
}

pub fn quote(markdown: &str) -> Page {
    page(markdown, super::canvas(), Author::Model).marked().indented()
}

pub fn page(markdown: &str, canvas: Canvas, author: Author) -> Page {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let events: Vec<_> = Parser::new_ext(markdown, options).collect();
    let mut depth = 0;
    for event in &events {
        depth = depth + usize::from(matches!(event, Event::Start(_))) - usize::from(matches!(event, Event::End(_)));
        if depth > DEEPEST {
            return Page::text(Tone::Plain, markdown);
        }
    }
    Page::paragraphs(Reader { events: events.into_iter(), canvas, author }.blocks(Style::new()))
}

/// Each method reads up to the end of the element that it is called in.
struct Reader<'a> {
    events: std::vec::IntoIter<Event<'a>>,
    canvas: Canvas,
    author: Author,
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
                Event::Start(Tag::CodeBlock(_)) => match self.author {
                    Author::Model => Page::text(Tone::Code, &self.verbatim()).indented(),
                    Author::Manual(_) => Page::text(Tone::Code, &self.verbatim()).verbatim(),
                },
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
        let mut rows: Vec<Vec<Line>> = Vec::new();
        while let Some(row) = self.next() {
            let style = if row == Event::Start(Tag::TableHead) { style.bold() } else { style };
            let cell = || self.next().map(|_| self.lines(style).into_iter().fold(Line::default(), Line::then));
            rows.push(std::iter::from_fn(cell).collect());
        }
        let table = Page::table(rows.clone(), self.canvas);
        match (self.author, rows.split_first()) {
            (Author::Manual(_), Some((heads, body))) if table.rows(self.canvas).len() > rows.len() => {
                Page::paragraphs(body.iter().map(|row| stacked(heads, row)))
            }
            _ => table,
        }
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
                let target = match self.author {
                    Author::Model => Some(dest_url.to_string()),
                    Author::Manual(target_of) => target_of(&dest_url),
                };
                if let Some(target) = target.filter(|_| !is_bare) {
                    append(lines, Line::new(Tone::Faint, format!(" ({target})")));
                }
            }
            Event::Start(_) => self.inlines(style.italic(), lines),
            _ => {}
        }
    }
}

/// A row that is too wide: its first cell, and below it each other one after its column's name.
fn stacked(heads: &[Line], row: &[Line]) -> Page {
    let others = heads.iter().zip(row).skip(1).filter(|(_, cell)| **cell != Line::default());
    let others = others.map(|(head, cell)| head.clone().and(Tone::Plain, ": ").then(cell.clone()).hanging());
    Page::from_iter(row.first().cloned()).and(Page::from_iter(others).indented())
}

fn append(lines: &mut Vec<Line>, more: Line) {
    let last = lines.pop().unwrap_or_default();
    lines.push(last.then(more));
}
