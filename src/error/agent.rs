//! Faults of models, their providers and the external agents.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Cause, Error};
use crate::text;

const TRY_AGAIN: &str = "Try again, or give the role another model.";

errors! { Agent(AgentError) {
    Stalled => Refused, "The agent made no progress for too long.", "{TRY_AGAIN}";
    GaveUp { inner: Box<Cause> } => Refused, "{inner}", "{TRY_AGAIN}";
    BudgetSpent { budget: String } => Refused, "The limit {budget} is spent.", "Raise it under [limits], then try again.";
    QuotaSpent { inner: Box<Cause>, resets: Timestamp } => Refused, "{inner}", "Try again after {time}.",
        where time = resets.to_zoned_datetime(TimeZone::system()).strftime("%F %R").to_string();

    // Ways for a model to be stuck
    NoCall => Refused, "The agent ended without calling `submit` or `ask`.", "{TRY_AGAIN}";
    OnlyTalks { model: String, tool: String } => Refused,
        "The model {model} keeps talking without calling `{tool}`.", "{TRY_AGAIN}";
    EmptyReplies { model: String } => Refused, "The model {model} keeps sending empty replies.", "{TRY_AGAIN}";
    RepliesCutOff { model: String, is_over_size_limit: bool, output_tokens: Option<u32> } => Refused,
        "The model {model} keeps sending replies that are cut off ({reason}){limit}.", "{TRY_AGAIN}",
        where reason = if *is_over_size_limit { "over the limit of 1 MiB" } else { "length" },
            limit = output_tokens.map(|most| format!(", with `output_tokens` at {most}")).unwrap_or_default();
    RepliesBrokenOff { model: String, said: String } => Refused,
        "The model {model} keeps sending replies that are broken off ({said}).", "{TRY_AGAIN}";
    MalformedCalls { model: String } => Refused, "The model {model} keeps sending malformed calls.", "{TRY_AGAIN}";
    WrongCalls { model: String, tool: String } => Refused,
        "The model {model} keeps calling `{tool}` wrongly.", "{TRY_AGAIN}";
    RepeatedCall { model: String, call: String } => Refused,
        "The model {model} repeats the same call: {call}.", "{TRY_AGAIN}";
    TooManyReplies { model: String, limit: u32 } => Refused,
        "The model {model} has not finished after {limit} replies.", "{TRY_AGAIN}";
    NoNotes { model: String } => Refused,
        "The model {model} wrote no notes on its conversation, which is too long to go on with.", "{TRY_AGAIN}";

    // Refusals on grounds of safety
    SafetyRefusal { model: String, inner: Box<Cause> } => Refused,
        "{model} refused on grounds of safety: {inner}", "Put it in other words, or give the role another model.";
    ConversationRefused { inner: Error } => Refused,
        "{cause}\nThe provider refuses the conversation so far, so the model goes on without it.", "{next}",
        where cause = &inner.cause, next = inner.next();
    TaskRefused { inner: Box<Cause> } => Refused,
        "{inner}", "Put it in other words with `rolegate revise`, or choose another model with `--agent`.";

    // Failed model calls
    /// `how` is one of the variants down to `RequestRefused`. `inner` is what the provider said, or one of the last four here.
    CallFailed { provider: String, model: String, how: Box<AgentError>, inner: Box<Cause> } => Wrong,
        "The provider `{provider}` of {model} {what}: {inner}", "{next}", where what = how.words().0, next = how.words().1;
    ProviderFault => Passing, "has a fault", "Try again once it has recovered.";
    ProviderDown => Wrong, "keeps failing", "Try again once it has recovered.";
    RateLimited => Refused, "takes no more for now", "{TRY_AGAIN}";
    Unreachable { provider: String, origin: String } => Wrong, "can't be reached at {origin}",
        "Check the network, and `base_url` and `proxy` under [providers.{provider}]. Then try again.";
    UntrustedCertificate { provider: String } => Wrong,
        "has a certificate that is not trusted", "If a private CA signed it, set `ca_file` under [providers.{provider}].";
    NoCredit => Wrong, "has no credit left", "Add credit, then try again.";
    TooLittleCredit => Wrong, "has too little credit",
        "Add credit, or lower the agent's `output_tokens`, since the longest reply must be covered.";
    NoFreeTier => Wrong, "gives this key no quota for the model",
        "Turn on billing for the key's project, or choose a model that has a free tier.";
    KeyRequired { provider: String } => Wrong,
        "wants a key", "Name its variable in `api_key_env` under [providers.{provider}].";
    KeyRefused { variables: Vec<String> } => Wrong, "refused the key in {names}",
        "Set {names} to a key that may use this model, then try again.", where names = variables.join(" and ");
    PromptTooLong { provider_kind: String } => Wrong, "finds the prompt too long", "{next}, or give it less to read.",
        where next = match provider_kind.as_str() {
            "ollama" => "Raise the agent's `context_tokens`",
            _ => "Set the agent's `context_tokens` to what the model takes",
        };
    ResponsesApiRequired { provider: String, provider_kind: String } => Wrong,
        "takes this model's tools only by the Responses API", "{next}",
        where table = format!("[providers.{provider}]"), next = match provider_kind.as_str() {
            "azure" => format!("Under {table}, set `base_url` to the resource's address with no path, and remove any `api`."),
            _ => format!("Set `api = \"responses\"` under {table}."),
        };
    UnsupportedEffort { levels: Vec<String> } => Wrong, "refused the request",
        "Set the agent's `effort` to one that the model takes: {levels}.", where levels = levels.join(", ");
    InvalidRequest { provider: String, has_effort: bool } => Wrong, "refused the request", "{next}",
        where next = check_names(provider) + if *has_effort { " The model must also take the agent's `effort`." } else { "" };
    RequestRefused { provider: String, provider_kind: String, by_responses: bool } => Wrong, "refused the request", "{next}",
        where next = check_names(provider) + match provider_kind.as_str() {
            "ollama" => " `ollama pull` fetches a model.",
            "azure" => " `model` is the name of your deployment.",
            _ if *by_responses => " A server with no Responses API needs `api = \"chat\"`.",
            _ => "",
        };
    OldOllama { provider: String, oldest: [u32; 3] } => Wrong,
        "The provider `{provider}` is an Ollama that cuts long prompts without saying so.",
        "Upgrade Ollama to {oldest} or later.", where oldest = oldest.map(|number| number.to_string()).join(".");
    ReplyGarbled => Passing, "the reply was garbled", "{TRY_AGAIN}";
    ReplyEndedEarly => Passing, "the reply ended early", "{TRY_AGAIN}";
    NotAStream => Wrong, "the answer was not a stream of events", "{TRY_AGAIN}";
    OverOllamaWindow { tokens: u64, window: u64 } => Wrong,
        "about {tokens} tokens exceed the context length of {window}, which OLLAMA_CONTEXT_LENGTH sets on the server",
        "{TRY_AGAIN}";

    // External agents
    SignInFailed { agent: String } => Refused, "The sign-in was not completed.", "Run `rolegate login {agent}` again.";
    SignedOut { agent_kind: String, model: String, said: String } => Wrong,
        "The {agent_kind} agent of {model} is signed out: {said}", "Run `rolegate login {agent_kind}`.";
    UsageLimit { agent_kind: String, model: String, said: String } => Refused,
        "The {agent_kind} agent of {model} is at its usage limit: {said}", "{TRY_AGAIN}";
    /// `inner` is what the program said, or one of the next five. `stderr` is the end of its standard error.
    ProgramFailed { agent_kind: String, model: String, inner: Box<Cause>, stderr: String } => Wrong,
        "The {agent_kind} agent of {model} failed: {said}",
        "Check the agent's `command` and `model`, and that its version is one that `rolegate manual agents` lists.",
        where said = text::one_line(&format!("{}. {stderr}", inner.to_string().trim_end_matches('.')));
    NoResult => Wrong, "it ended without a result", "{TRY_AGAIN}";
    ToolsNotConnected => Wrong, "it did not connect to rolegate's tools", "{TRY_AGAIN}";
    TurnInterrupted => Wrong, "its turn was interrupted", "{TRY_AGAIN}";
    TurnStopped { reason: String } => Wrong, "it stopped with the reason {reason}", "{TRY_AGAIN}";
    ProgramExited { status: String, said: String } => Wrong, "it ended with {status}. {said}", "{TRY_AGAIN}";
    /// The program failed after it was refused these `hosts` or `requests`.
    FailedAfterRefusals { inner: Error, agent: String, in_worktree: bool, hosts: Vec<String>, requests: Vec<String> } => Wrong,
        "{cause}", "{next}",
        where cause = inner.cause.to_string() + &refused(hosts, requests),
            next = inner.next() + &how_to_allow(agent, *in_worktree, hosts, requests);
    /// A stuck agent's cause is shown without a next step, so it holds the advice too.
    StuckAfterRefusals { inner: Box<Cause>, agent: String, in_worktree: bool, hosts: Vec<String>, requests: Vec<String> } => Refused,
        "{inner}{refused}{advice}", "{TRY_AGAIN}",
        where refused = refused(hosts, requests), advice = how_to_allow(agent, *in_worktree, hosts, requests);
} }

fn check_names(provider: &str) -> String {
    format!("Check the agent's `model`, and `kind` and `base_url` under [providers.{provider}].")
}

fn refused(hosts: &[String], requests: &[String]) -> String {
    let list = |names: &[String]| text::excerpt(&names.join(", "), 600);
    if_any(hosts, format!(" Its sandbox refused {}.", list(hosts)))
        + &if_any(requests, format!(" The relay refused {}.", list(requests)))
}

fn how_to_allow(agent: &str, in_worktree: bool, hosts: &[String], requests: &[String]) -> String {
    let table = if in_worktree { "sandbox".into() } else { format!("agents.{agent}") };
    let plain_calls = format!(" Have it make only plain calls of the `model` under [agents.{agent}], by that name.");
    if_any(hosts, format!(" If it needs such a host, add that to `hosts` under [{table}]."))
        + &if_any(requests, plain_calls)
}

fn if_any(names: &[String], sentence: String) -> String {
    if names.is_empty() { String::new() } else { sentence }
}
