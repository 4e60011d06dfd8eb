//! A terminal's frames as an SVG that plays by itself, with no script, as a README needs.

use std::fmt::Write;

use vt100::{Cell, Color, Screen};

/// In pixels.
const CELL: (usize, usize) = (9, 19);
const MARGIN: usize = 14;
const PALETTE: [&str; 8] = ["#555", "#f08a8a", "#8fd18a", "#e5c07b", "#82aaff", "#c792ea", "#6cc6e0", "#e6e6e6"];

#[derive(Default)]
pub struct Recording {
    /// Each frame's elements, and for how many milliseconds it shows.
    frames: Vec<(String, usize)>,
    /// The frame for a viewer that plays nothing.
    still: usize,
    size: (usize, usize),
}

impl Recording {
    pub fn add(&mut self, screen: &Screen, millis: usize) {
        let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
        self.size = (usize::from(columns) * CELL.0 + 2 * MARGIN, usize::from(rows) * CELL.1 + 2 * MARGIN);
        let mut frame = String::new();
        for row in 0..rows {
            let cells = (0..columns).filter_map(|column| Some((usize::from(column), screen.cell(row, column)?)));
            let cells = Vec::from_iter(cells);
            // Each word has its own place, since the viewer's font may have any width.
            let is_same_word = |(_, one): &(usize, &Cell), (_, next): &(usize, &Cell)| {
                look(one) == look(next) && is_blank(one) == is_blank(next)
            };
            for word in cells.chunk_by(is_same_word).filter(|word| !is_blank(word[0].1)) {
                let text = String::from_iter(word.iter().map(|(_, cell)| cell.contents()));
                let (x, y, look) = (word[0].0 * CELL.0, usize::from(row) * CELL.1 + 14, look(word[0].1));
                write!(frame, r#"<text x="{x}" y="{y}"{look}>{}</text>"#, maud::html!((text)).into_string()).unwrap();
            }
        }
        let (row, column) = screen.cursor_position();
        let (x, y) = (usize::from(column) * CELL.0, usize::from(row) * CELL.1);
        write!(frame, r#"<rect x="{x}" y="{y}" width="{}" height="{}"/>"#, CELL.0, CELL.1 - 1).unwrap();
        self.frames.push((frame, millis));
    }

    pub fn mark_still(&mut self) {
        self.still = self.frames.len() - 1;
    }

    /// The frames stand one below the other, and the animation moves them up.
    pub fn to_svg(&self, title: &str) -> String {
        let ((width, height), total) = (self.size, self.frames.iter().map(|(_, millis)| millis).sum::<usize>());
        let shift = |frame: usize| format!("transform:translateY(-{}px)", frame * height);
        let (mut steps, mut frames, mut start) = (String::new(), String::new(), 0);
        for (number, (frame, millis)) in self.frames.iter().enumerate() {
            write!(steps, "{:.2}%{{{}}}", 100.0 * start as f64 / total as f64, shift(number)).unwrap();
            writeln!(frames, r#"<g transform="translate({MARGIN} {})">{frame}</g>"#, number * height + MARGIN).unwrap();
            start += millis;
        }
        let (still, ink) = (shift(self.still), PALETTE[7]);
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}">
<title>{title}</title>
<style>
#frames{{font:15px "DejaVu Sans Mono",Menlo,Consolas,monospace;fill:{ink};{still};animation:play {total}ms step-end infinite}}
@keyframes play{{{steps}}}
@media (prefers-reduced-motion){{#frames{{animation:none}}}}
</style>
<rect width="100%" height="100%" rx="6" fill="#1d1e22"/>
<g id="frames">
{frames}</g>
</svg>
"##
        )
    }
}

fn is_blank(cell: &Cell) -> bool {
    cell.contents().trim().is_empty()
}

fn look(cell: &Cell) -> String {
    let colour = match cell.fgcolor() {
        Color::Idx(index) => format!(r#" fill="{}""#, PALETTE[usize::from(index) % PALETTE.len()]),
        _ => String::new(),
    };
    let only_if = |is_set, attribute| if is_set { attribute } else { "" };
    colour + only_if(cell.bold(), r#" font-weight="bold""#) + only_if(cell.dim(), r#" opacity=".6""#)
}
