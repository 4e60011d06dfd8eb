//! The markup and the words for the user's comments on lines. The script keeps the drafts, and fills these in.

use maud::{Markup, html};

use super::comparison::{Comparison, Scope};
use crate::config::say;
use crate::workflow::{Commit, Task};

pub fn hint() -> Markup {
    html! {
        p.meta.hint { (say!("Press a line's number to comment on it.", "点击行号即可评论该行。")) }
    }
}

/// Where a comment on the old side is, and one on the new. The script puts the line's number in place of `#`.
pub fn places(task: &Task, Comparison { from, scope, .. }: &Comparison) -> [String; 2] {
    let version = match task.head_commit().map(Commit::short).filter(|_| !matches!(scope, Scope::Unfinished)) {
        Some(head) => say!("commit {head}", "提交 {head} "),
        None => say!("the unfinished work", "未完成的工作"),
    };
    let old = match scope {
        Scope::Since { earlier, .. } => {
            let base = if earlier == from {
                String::new()
            } else {
                say!(" as put on today's base", "（置于当前基础分支上）")
            };
            let earlier = earlier.short();
            say!(
                "line # in commit {earlier}{base}, removed in {version}",
                "提交 {earlier} {base}的第 # 行，已被{version}删除"
            )
        }
        Scope::Whole | Scope::Unfinished => say!("old line #, removed in {version}", "{version}删除的原第 # 行"),
    };
    [old, say!("line # in {version}", "{version}的第 # 行")]
}

/// It is there for a task that has ended too, since drafts may be left.
pub fn list(task: &Task) -> Markup {
    html! {
        // Its time tells it from another repository's task of the same number.
        section #comments .card data-task={ (task.id) "/" (task.work.key.created) }
            data-comment-on=(say!("Comment on", "评论")) {
            header {
                h2 { (say!("Your comments", "你的评论")) }
                span.meta { (say!("Revise sends them as one revision.", "点击“要求修改”会把它们一并发送。")) }
            }
            div #drafts data-client {}
        }
        button #to-comments type="button" hidden { (say!("Comments to send", "待发送的评论")) " " span.count.info {} }
        template #draft {
            article.draft {
                p.meta data-part="source" {
                    code data-part="path" {}
                    span data-part="place" {}
                    span.tag.warn data-part="outdated" { (say!("written on another version", "写于另一个版本")) }
                }
                pre.output data-part="code" {}
                p.verbatim data-part="text" {}
                textarea rows="3" data-part="editor" aria-label=(say!("Your comment", "你的评论")) {}
                p.actions {
                    button type="button" data-part="done" { (say!("Done", "完成")) }
                    button type="button" data-part="edit" { (say!("Edit", "编辑")) }
                    span.meta { (say!("Not sent yet", "尚未发送")) }
                    button.danger.end type="button" data-part="delete" { (say!("Delete", "删除")) }
                }
            }
        }
    }
}
