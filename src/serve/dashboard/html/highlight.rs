//! Colours code, line by line, into the few classes that the style sheet knows.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Instant;

use maud::{Markup, html};
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

/// The grammars' patterns can take very long on a line of minified code.
const LONGEST_LINE: usize = 500;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_nonewlines);

static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let classes = [
        ("comment", "comment"),
        ("string", "string"),
        ("constant", "constant"),
        ("support", "constant"),
        ("keyword", "keyword"),
        ("storage", "keyword"),
        ("entity", "name"),
        ("variable.function", "name"),
        ("markup.heading", "name"),
    ];
    classes.into_iter().filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, class))).collect()
});

/// Reads one side of one hunk.
#[derive(Clone)]
pub struct Highlighter {
    parser: ParseState,
    scopes: ScopeStack,
    deadline: Instant,
}

impl Highlighter {
    /// `None` for a language with no grammar.
    pub fn for_file(path: &str, deadline: Instant) -> Option<Self> {
        let path = Path::new(path);
        let extension = match path.extension().or(path.file_name())?.to_str()? {
            "ts" | "tsx" | "jsx" | "mjs" | "cjs" => "js",
            extension => extension,
        };
        let syntax = SYNTAXES.find_syntax_by_extension(extension)?;
        Some(Self { parser: ParseState::new(syntax), scopes: ScopeStack::new(), deadline })
    }

    /// `None` for a line that stays plain.
    pub fn line(&mut self, line: &str) -> Option<Markup> {
        if line.len() > LONGEST_LINE || Instant::now() > self.deadline {
            return None;
        }
        let steps = self.parser.parse_line(line, &SYNTAXES).ok()?;
        let mut runs: Vec<(Option<&str>, String)> = Vec::new();
        for (text, step) in ScopeRegionIterator::new(&steps, line) {
            self.scopes.apply(step).ok()?;
            match (self.class(), runs.last_mut()) {
                _ if text.is_empty() => {}
                (class, Some((last, run))) if class == *last => run.push_str(text),
                (class, _) => runs.push((class, text.to_owned())),
            }
        }
        Some(html! {
            @for (class, text) in runs {
                @if let Some(class) = class { span class=(class) { (text) } } @else { (text) }
            }
        })
    }

    fn class(&self) -> Option<&'static str> {
        let class_of = |scope: &Scope| CLASSES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        self.scopes.as_slice().iter().rev().find_map(class_of).map(|(_, class)| *class)
    }
}
