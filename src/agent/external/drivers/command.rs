//! Any program that takes a prompt on standard input.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::driver::{Driver, ProgramError, RunSpec, read_text, write_input};
use crate::agent::external::event::{Event, Events};
use crate::agent::{ToolSpec, TurnEnd};
use crate::error::AgentError;
use crate::sandbox::{Launch, Process, TOOL_BRIDGE};
use crate::text;

const MAX_OUTPUT: usize = 1 << 20;
/// Of plain output that becomes a summary.
const MAX_SUMMARY: usize = 4_000;
/// Of the output of a program that failed.
const MAX_QUOTED: usize = 500;

pub struct Command;

#[async_trait]
impl Driver for Command {
    fn launch(&self, run: &RunSpec) -> Launch {
        let mut env = run.provider_variables();
        env.insert("ROLEGATE_MCP".into(), TOOL_BRIDGE.join(" "));
        Launch { env, ..Launch::default() }
    }

    async fn converse(&self, run: &RunSpec, process: &mut Process, events: &Events) -> Result<(), ProgramError> {
        let prompt = format!("{}{}\n\n{}\n", run.system, without_mcp(run), run.prompt);
        let output = read_text(&mut process.output, MAX_OUTPUT, Some(events));
        let ((), output) = tokio::join!(write_input(process.input.take(), &prompt), output);
        events.send(Event::Words(output.clone()));
        let status = process.child.wait().await?;
        if !status.success() {
            let said = text::clip(output.trim(), MAX_QUOTED).into();
            return Err(ProgramError::Other(AgentError::ProgramExited { status: status.to_string(), said }));
        }
        if let Some(tool) = ending(run) {
            events.send(Event::Printed { name: tool.name, arguments: arguments(tool, &output) });
        }
        Ok(())
    }
}

fn ending(run: &RunSpec) -> Option<&ToolSpec> {
    run.tools.iter().find(|spec| run.ending == TurnEnd::Call(spec.name))
}

/// Except for a verdict, a JSON object without the text that the tool needs is the program's own report, and so mere text.
fn arguments(tool: &ToolSpec, output: &str) -> Value {
    let mut needed = tool.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let fits =
        |printed: &Value| printed.is_object() && (tool.is_verdict || needed.all(|name| printed[name].is_string()));
    serde_json::from_str(output).ok().filter(fits).unwrap_or_else(|| match tool.schema["properties"].get("summary") {
        Some(_) => json!({"summary": text::clip(output.trim(), MAX_SUMMARY)}),
        None => json!({}),
    })
}

/// How a program that has none of the role's tools ends its turn.
fn without_mcp(run: &RunSpec) -> String {
    ending(run).map_or_else(String::new, |spec| {
        let how = "end by printing its arguments as one JSON object and nothing else. Their schema";
        format!("\n\nIf you have no tool `{}`, {how}: {}", spec.name, spec.schema)
    })
}
