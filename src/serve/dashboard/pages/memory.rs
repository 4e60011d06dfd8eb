//! The user's standing instructions.

use maud::html;

use super::{Page, PageRequest, section_name};
use crate::config::{language, say};
use crate::error::Result;
use crate::messages;
use crate::serve::dashboard::html::{empty, form, sentences};

pub(super) fn page(request: &PageRequest<'_>) -> Result<Page> {
    let memory = request.store.repo_state()?.memory;
    let body = html! {
        div.heading {
            h1 { (section_name("Memory")) }
            p.meta { (say!("Your standing instructions, which every role is told", "每个角色都会被告知这些指示")) }
        }
        div.adding {
            (form("memory", html! {
                textarea #instruction name="text" rows="2" required data-enter-sends
                    aria-label=(say!("Instruction", "指示"))
                    placeholder=(say!("What should hold from now on", "今后应当遵守什么")) {}
                button.primary name="action" value="add" { (say!("Add", "添加")) }
            }))
        }
        div #memory data-live {
            @if memory.numbered().next().is_none() {
                (empty(sentences(&messages::no_instructions(language()))))
            } @else {
                ol.card {
                    @for (number, text) in memory.numbered() {
                        @let key = hex::encode(text);
                        li.row.entry-row id={ "instruction-" (key) } {
                            span.number { (number) "." }
                            p.grow { (text) }
                            (form("memory", html! {
                                input type="hidden" name="instruction" value=(key);
                                button.danger name="action" value="remove"
                                    data-confirm=(say!("Remove “{text}”?", "要删除“{text}”吗？"))
                                    { (say!("Remove", "删除")) }
                            }))
                        }
                    }
                }
            }
        }
    };
    Ok(Page::of_section("Memory", body))
}
