//! Styled text that knows its margins.
//!
//! Text is made inert as it enters a span, and styled only as it leaves. A page wraps its own lines: a terminal
//! would start the rest of a long one at its edge, where a model's words could pass for the engine's.

use nu_ansi_term::{Color, Style};
use unicode_width::UnicodeWidthChar;

use crate::messages::Tone;
use crate::text;
use crate::workflow::{OfferId, TaskId};

/// What a model's or a stranger's words stand behind.
const MARK: &str = "│ ";
const INDENT: &str = "  ";
/// Between the columns of a table.
const GAP: usize = 2;

impl From<Tone> for Style {
    /// Only the terminal's own palette, so that it suits light and dark alike.
    fn from(tone: Tone) -> Self {
        match tone {
            Tone::Plain | Tone::Routine => Self::new(),
            Tone::Faint => Self::new().dimmed(),
            Tone::Strong => Self::new().bold(),
            Tone::Code => Color::Cyan.normal(),
            Tone::Good => Color::Green.normal(),
            Tone::Warning => Color::Yellow.normal(),
            Tone::Bad => Color::Red.normal(),
        }
    }
}

/// What a page is drawn on.
#[derive(Clone, Copy, Default)]
pub struct Canvas {
    /// `None` for a pipe, where nothing is wrapped.
    pub columns: Option<usize>,
    pub has_colour: bool,
}

#[derive(Clone, PartialEq)]
struct Span {
    style: Style,
    text: String,
    /// A mark such as a backtick, for which colour stands in.
    is_markup: bool,
}

impl Span {
    fn new(style: impl Into<Style>, text: &str) -> Self {
        Self { style: style.into(), text: text::for_terminal(text).replace('\n', " "), is_markup: false }
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Line {
    /// What stands before its first row, and before each later one.
    margins: [Vec<Span>; 2],
    body: Vec<Span>,
    offer: Option<(TaskId, OfferId)>,
    is_verbatim: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Page(Vec<Line>);

type Cell = (char, Style);

impl Line {
    pub fn new(style: impl Into<Style>, text: impl AsRef<str>) -> Self {
        Self::default().and(style, text)
    }

    pub fn and(mut self, style: impl Into<Style>, text: impl AsRef<str>) -> Self {
        self.body.push(Span::new(style, text.as_ref()));
        self
    }

    /// Text that is set off by colour, or else by backticks.
    pub fn and_code(mut self, code: &str) -> Self {
        let tick = Span { is_markup: true, ..Span::new(Tone::Plain, "`") };
        self.body.extend([tick.clone(), Span::new(Tone::Code, code), tick]);
        self
    }

    pub fn then(mut self, other: Self) -> Self {
        self.body.extend(other.body);
        self
    }

    /// Indents the rows after the first.
    pub fn hanging(mut self) -> Self {
        self.margins[1].push(Span::new(Tone::Plain, INDENT));
        self
    }

    /// Ends the line with a model's words, which go on behind the mark if they don't fit.
    pub fn and_title(self, style: impl Into<Style>, title: &str) -> Self {
        let mut line = self.and(style, title).hanging();
        line.margins[1].push(Span::new(Tone::Faint, MARK));
        line
    }

    /// One row, cut short where it does not fit.
    pub fn clipped(&self, canvas: Canvas) -> String {
        let mut cells = cells(&self.body, canvas);
        if let Some(columns) = canvas.columns.filter(|columns| width(&cells) > *columns) {
            cells.truncate(fitting(&cells, columns.saturating_sub(1)));
            cells.push(('…', Tone::Faint.into()));
        }
        paint(&cells, canvas)
    }

    fn rows(&self, canvas: Canvas) -> Vec<String> {
        if self.is_verbatim {
            return vec![paint(&cells(&self.body, Canvas { columns: None, ..canvas }), canvas)];
        }
        let [first, later] = self.margins.each_ref().map(|margin| cells(margin, canvas));
        let body = cells(&self.body, canvas);
        let breaks = breaks(&body);
        let (mut rows, mut start) = (Vec::new(), 0);
        while start < body.len() || rows.is_empty() {
            let margin = if rows.is_empty() { &first } else { &later };
            let room = canvas.columns.map_or(usize::MAX, |columns| columns.saturating_sub(width(margin)).max(2));
            let end = end_of_row(&body, &breaks, start, room);
            rows.push(paint(&[margin, &body[start..end]].concat(), canvas));
            start = end;
        }
        rows
    }
}

impl Page {
    pub fn text(style: impl Into<Style>, text: &str) -> Self {
        let style = style.into();
        text.trim_end().lines().map(|line| Line::new(style, line)).collect()
    }

    pub fn blank() -> Self {
        Line::default().into()
    }

    /// A model's or a stranger's words.
    pub fn quote(text: &str) -> Self {
        Self::text(Tone::Plain, text).marked().indented()
    }

    /// Columns that line up, wide characters included. Those that don't fit the canvas go under the others.
    pub fn table(rows: Vec<Vec<Line>>, canvas: Canvas) -> Self {
        let width_of = |cell: &Line| width(&cells(&cell.body, canvas));
        let widest = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(width_of).max().unwrap_or(0);
        let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(|at| widest(at) + GAP).collect();
        let room = canvas.columns.map_or(usize::MAX, |columns| columns.saturating_sub(INDENT.len()));
        let beside = (1..=widths.len()).rfind(|count| widths[..*count].iter().sum::<usize>() <= room).unwrap_or(1);
        let pad = |line: Line, (cell, columns): (Line, &usize)| {
            let gap = " ".repeat(columns - width_of(&cell));
            line.then(cell).and(Tone::Plain, gap)
        };
        let lay_out = |mut row: Vec<Line>| {
            let below = row.split_off(beside.min(row.len())).into_iter().filter(|cell| width_of(cell) > 0);
            let first = row.into_iter().zip(&widths).fold(Line::default(), pad).hanging();
            Self::from(first).and(below.collect::<Self>().indented())
        };
        rows.into_iter().map(lay_out).collect()
    }

    /// The parts that hold anything, with a blank line between each two.
    pub fn paragraphs(parts: impl IntoIterator<Item = Self>) -> Self {
        let spaced = parts.into_iter().filter(|part| !part.is_empty()).flat_map(|part| Self::blank().and(part).0);
        spaced.skip(1).collect()
    }

    pub fn and(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Marks the page as the one that draws this offer. The mark goes wherever its lines go.
    pub fn offering(mut self, task: TaskId, offer: Option<OfferId>) -> Self {
        if let Some(first) = self.0.first_mut() {
            first.offer = offer.map(|offer| (task, offer));
        }
        self
    }

    /// What the user has seen once the page is printed.
    pub fn offers(&self) -> impl Iterator<Item = (TaskId, OfferId)> {
        self.0.iter().filter_map(|line| line.offer)
    }

    /// With no margin and no wrapping, so that it can be copied. That is safe only for rolegate's own words.
    pub fn verbatim(self) -> Self {
        self.0.into_iter().map(|line| Line { is_verbatim: true, ..line }).collect()
    }

    pub fn indented(self) -> Self {
        self.with_margin(Tone::Plain, INDENT, INDENT)
    }

    pub fn marked(self) -> Self {
        self.with_margin(Tone::Faint, MARK, MARK)
    }

    /// Puts a label before the first row, and lines the others up behind it.
    pub fn labelled(self, tone: Tone, label: &str) -> Self {
        self.with_margin(tone, label, &" ".repeat(columns_of(label)))
    }

    pub fn with_margin(mut self, tone: Tone, first: &str, later: &str) -> Self {
        let margins = self.0.iter_mut().flat_map(|line| &mut line.margins);
        for (index, margin) in margins.enumerate() {
            margin.insert(0, Span::new(tone, if index == 0 { first } else { later }));
        }
        self
    }

    pub fn rows(&self, canvas: Canvas) -> Vec<String> {
        self.0.iter().flat_map(|line| line.rows(canvas)).collect()
    }

    pub fn plain(&self) -> String {
        self.rows(Canvas::default()).join("\n")
    }
}

impl From<Line> for Page {
    fn from(line: Line) -> Self {
        Self(vec![line])
    }
}

impl From<Option<Page>> for Page {
    fn from(page: Option<Page>) -> Self {
        page.unwrap_or_default()
    }
}

impl<T: Into<Page>> FromIterator<T> for Page {
    fn from_iter<I: IntoIterator<Item = T>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), Self::and)
    }
}

/// The text, with spaces after it up to this many columns.
pub fn padded(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(columns_of(text))))
}

fn columns_of(text: &str) -> usize {
    text.chars().map(width_of).sum()
}

/// Terminals disagree about emoji, so this is the most that any of them takes.
fn width_of(c: char) -> usize {
    const EMOJI_PRESENTATION: char = '\u{fe0f}';
    if c == EMOJI_PRESENTATION { 1 } else { c.width().unwrap_or(1) }
}

fn width(cells: &[Cell]) -> usize {
    cells.iter().map(|(c, _)| width_of(*c)).sum()
}

fn cells(spans: &[Span], canvas: Canvas) -> Vec<Cell> {
    let tab = if canvas.columns.is_some() { "    " } else { "\t" };
    let shown = spans.iter().filter(|span| !(span.is_markup && canvas.has_colour));
    shown.flat_map(|span| Vec::from_iter(span.text.replace('\t', tab).chars().map(|c| (c, span.style)))).collect()
}

/// How many cells fit in the room.
fn fitting(cells: &[Cell], room: usize) -> usize {
    let mut used = 0;
    let overflows = |(c, _): &Cell| {
        used += width_of(*c);
        used > room
    };
    cells.iter().position(overflows).unwrap_or(cells.len())
}

/// The cells before which a row may end. A path, a task's name or something to type stays whole.
fn breaks(cells: &[Cell]) -> Vec<usize> {
    let text: String = cells.iter().map(|(c, _)| c).collect();
    let offsets: Vec<_> = text.char_indices().map(|(offset, _)| offset).collect();
    let allowed = unicode_linebreak::linebreaks(&text).filter_map(|(offset, _)| offsets.binary_search(&offset).ok());
    let is_natural = |&at: &usize| at > 0 && (cells[at - 1].0 == ' ' || width(&cells[at - 1..=at]) > 2);
    let is_in_code = |&at: &usize| cells[at - 1..=at].iter().all(|(_, style)| *style == Tone::Code.into());
    allowed.filter(|at| is_natural(at) && !is_in_code(at)).collect()
}

fn end_of_row(cells: &[Cell], breaks: &[usize], start: usize, room: usize) -> usize {
    let full = start + fitting(&cells[start..], room).max(1).min(cells.len() - start);
    // Spaces at the end of a row are not drawn, so they need no room.
    let end = full + cells[full..].iter().take_while(|(c, _)| *c == ' ').count();
    let last_break = breaks[..breaks.partition_point(|at| *at <= end)].last().filter(|at| **at > start);
    if end == cells.len() { end } else { last_break.copied().unwrap_or(end) }
}

fn paint(cells: &[Cell], canvas: Canvas) -> String {
    let drawn = cells.iter().rposition(|(c, _)| *c != ' ').map_or(0, |last| last + 1);
    let run = |run: &[Cell]| {
        let text: String = run.iter().map(|(c, _)| c).collect();
        if canvas.has_colour { run[0].1.paint(text).to_string() } else { text }
    };
    cells[..drawn].chunk_by(|one, next| one.1 == next.1).map(run).collect()
}
