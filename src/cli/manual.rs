//! The manual, which the binary holds so that an installed copy has the pages that its errors name.

use std::path::Path;

use clap::builder::{PossibleValue, PossibleValuesParser};

use super::pager;
use super::view::markdown::Author;
use super::view::{self, Canvas, Line, Page, Tone, markdown};
use crate::error::Result;

/// Longer lines are hard to read.
const WIDEST: usize = 100;

struct Document {
    /// From `docs`.
    path: &'static str,
    text: &'static str,
}

macro_rules! documents {
    ($($path:literal)*) => {
        &[$(Document { path: $path, text: include_str!(concat!("../../docs/", $path)) }),*]
    };
}

/// In the order in which a newcomer needs them.
const DOCUMENTS: &[Document] = documents![
    "tutorial.md" "guides/database.md" "guides/protected-github.md" "guides/subscription.md" "guides/local-models.md"
    "guides/review-in-ci.md" "guides/more-machines.md"
    "roles.md" "chat.md" "watching.md" "attachments.md" "dashboard.md" "commands.md"
    "settings.md" "models.md" "agents.md" "limits.md" "projects.md" "sandbox.md" "tools.md" "workers.md"
    "forges.md" "review.md" "bot.md" "integrations.md" "review-workflow.yml" "review-gitlab-ci.yml"
    "security.md" "troubleshooting.md" "tested.md" "performance.md" "architecture.md"
    "../README.md" "../CHANGELOG.md" "../policies/sandbox.toml" "../policies/recipes.toml" "../policies/review-rules.toml"
];

/// Read a page of the manual, or list the pages
///
/// On a terminal, the page is laid out and shown in git's pager. In a pipe or a file, it is the page's Markdown.
#[derive(clap::Args)]
pub struct Args {
    /// Such as `settings`
    #[arg(value_parser = names(), hide_possible_values = true, ignore_case = true)]
    page: Option<String>,
}

fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(DOCUMENTS.iter().map(|document| PossibleValue::new(name_of(document.path))))
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let page = self.page.unwrap_or_default();
        match DOCUMENTS.iter().find(|document| name_of(document.path).eq_ignore_ascii_case(&page)) {
            Some(Document { path, text }) if view::is_screen() && path.ends_with(".md") => {
                let canvas = view::canvas();
                let canvas = Canvas { columns: canvas.columns.map(|columns| columns.min(WIDEST)), ..canvas };
                pager::show(
                    Path::new("."),
                    "help",
                    &markdown::page(text, canvas, Author::Manual(target_of)).rows(canvas),
                )
                .await
            }
            Some(document) => view::print_bytes(document.text.as_bytes()),
            None => {
                view::show(&contents());
                Ok(())
            }
        }
    }
}

fn contents() -> Page {
    let row = |Document { path, text }: &Document| {
        let title = text.lines().next().unwrap_or_default().trim_start_matches("# ");
        let title = title.split(['.', ':']).next().unwrap_or(title);
        vec![Line::new(Tone::Code, name_of(path)), Line::new(Tone::Plain, title)]
    };
    let heading = view::message(Tone::Plain, "`rolegate manual PAGE` shows one of these pages:");
    Page::paragraphs([heading, Page::table(DOCUMENTS.iter().map(row).collect(), view::canvas()).indented()])
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path).trim_end_matches(".md")
}

/// A link to another page names the command that shows it. One within the page needs nothing.
fn target_of(link: &str) -> Option<String> {
    let path = link.split('#').next().filter(|path| !path.is_empty())?;
    let is_page = !link.contains("://") && DOCUMENTS.iter().any(|document| name_of(document.path) == name_of(path));
    Some(if is_page { format!("rolegate manual {}", name_of(path)) } else { link.replace("../", "") })
}
