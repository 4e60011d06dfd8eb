//! The commands, and the code actions that offer them.

use gen_lsp_types::{CodeAction, CodeActionKind};
use serde_json::Value;

/// The first argument of each is a file's address.
#[derive(Clone, Copy, strum::Display, strum::EnumString, strum::VariantNames)]
pub enum Command {
    #[strum(serialize = "rolegate.review")]
    Review,
    #[strum(serialize = "rolegate.scan")]
    Scan,
    #[strum(serialize = "rolegate.clear")]
    Clear,
    /// The second argument is a finding's id.
    #[strum(serialize = "rolegate.markWrong")]
    MarkWrong,
}

pub fn offered(params: &Value) -> Vec<CodeAction> {
    let uri = &params["textDocument"]["uri"];
    let action = |kind, title: &str, command: Command, id: Option<&Value>| {
        let arguments = [uri].into_iter().chain(id).cloned().collect();
        let command = gen_lsp_types::Command::new(title.into(), None, command.to_string(), Some(arguments));
        CodeAction { title: title.into(), kind: Some(kind), command: Some(command), ..CodeAction::default() }
    };
    let diagnostics = params["context"]["diagnostics"].as_array().into_iter().flatten();
    let ids = diagnostics.filter(|diagnostic| diagnostic["source"] == "rolegate").map(|diagnostic| &diagnostic["code"]);
    let mark = |id: &Value| {
        let title = format!("rolegate: finding {} is wrong", id.as_str().unwrap_or_default());
        action(CodeActionKind::QuickFix, &title, Command::MarkWrong, Some(id))
    };
    // Kinds of their own, so that an editor that runs `source.fixAll` at each save doesn't pay for a review.
    let own = [
        action("source.rolegate.review".into(), "rolegate: review the uncommitted change", Command::Review, None),
        action("source.rolegate.scan".into(), "rolegate: scan this file", Command::Scan, None),
    ];
    let is_wanted = |action: &CodeAction| {
        let Some(only) = params["context"]["only"].as_array() else { return true };
        let kind = action.kind.as_ref().map_or("", CodeActionKind::as_str);
        only.iter().filter_map(Value::as_str).any(|wanted| kind.starts_with(wanted))
    };
    ids.map(mark).chain(own).filter(is_wanted).collect()
}
