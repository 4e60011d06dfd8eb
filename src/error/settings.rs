//! Mistakes in the settings and in the variables that they name, and faults in reading or writing them.

const FIRST_SETTINGS: &str = r#"[providers.main]
kind = "openai"  # `rolegate manual models` lists the kinds
api_key_env = "OPENAI_API_KEY"

[agents.writer]
provider = "main"
model = "gpt-6.2-sol"

[agents.reader]
provider = "main"
model = "gpt-6.1-sol"

[roles]
pm = "writer"
developers = ["writer"]
reviewers = ["reader"]"#;

errors! { Settings(SettingsError) {
    NoHome => Wrong, "There is no home directory.", "Set HOME, then try again.";
    FileTooLarge { path: String } => Wrong, "{path} is over the limit of 1 MiB for a settings file.", "Shorten it.";
    UnknownEncoding { path: String } => Wrong,
        "{path} is not UTF-8, nor UTF-16 with a byte-order mark.", "Save it as UTF-8.";
    Invalid { path: String, line: Option<usize>, said: String } => Wrong,
        "{path} has a mistake{line}: {said}", "Correct that line. `rolegate manual settings` leads to every key.",
        where line = line.map(|line| format!(" on line {line}")).unwrap_or_default();
    NotADuration { text: String } => Wrong,
        "`{text}` is not a length of time.", "Write it as `90s`, `10m`, `1h` or `2d`.";
    BrokenLink { path: String, target: String } => Wrong,
        "{path} is a link to {target}, which does not exist.", "Restore what it leads to, or remove the link.";
    ReadOnly { path: String } => Refused,
        "{path} is read-only, so nothing was written.", "Make it writable and try again, or add the lines yourself.";
    ChangedMeanwhile { path: String } => Refused,
        "{path} was changed meanwhile, so nothing was added to it.", "Try again.";
    RepositoryTwice { one: String, other: String } => Wrong,
        "[{one}] and [{other}] in your settings are the same repository.", "Move the lines of one into the other.";

    // Agents and roles
    NoAgents => Wrong,
        "The settings name no models, so there is no developer and no reviewer.",
        "Run `rolegate init`, which finds your keys and agents.\n\
         Or write this in ~/.config/rolegate/config.toml, with two models of your choice:\n\n{FIRST_SETTINGS}";
    EmptyRole { role: String, agents: Vec<String> } => Wrong,
        "The settings name no {role}.", "Set `{role}` under [roles] to a list of agents. {known}",
        where known = known(agents);
    NoSecondModel { developer: String, model: String } => Wrong,
        "The developer `{developer}` has no possible reviewer: each one is the same model, {model}.",
        "Add an agent with another model to `reviewers` under [roles].";
    UnknownAgent { agent: String, agents: Vec<String> } => Wrong,
        "There is no agent `{agent}`.", "Add [agents.{agent}] to the settings, or name another. {known}",
        where known = known(agents);
    CommandWithoutKind { agent: String } => Wrong,
        "The agent `{agent}` has `command`, `env` or `hosts`, but has no `kind` that runs a program.",
        "Set `kind` under [agents.{agent}]. `rolegate manual agents` lists the kinds.";
    KindWithoutCommand { agent: String, agent_kind: String } => Wrong,
        "The agent `{agent}` is of kind {agent_kind}, and has no `command`.",
        "Under [agents.{agent}], write its program and arguments: command = [\"gemini\", \"--acp\"].";
    NoProvider { agent: String, providers: Vec<String> } => Wrong,
        "The agent `{agent}` has no provider.", "{next}", where next = set_provider(agent, providers);
    UnknownProvider { agent: String, provider: String, providers: Vec<String> } => Wrong,
        "There is no provider `{provider}`, which the agent `{agent}` names.", "{next}",
        where next = set_provider(agent, providers);
    /// The fields are boxed, since the largest variant sets the size of every [`super::Cause`].
    UnsupportedProvider {
        agent: String, agent_kind: Box<str>, provider_kind: Box<str>, supported: Box<[String]>, providers: Box<[String]>
    } => Wrong,
        "The agent `{agent}` is of kind {agent_kind}, which takes no {provider_kind} provider, only {supported}.",
        "{next}", where supported = supported.join(", "), next = set_provider(agent, providers);
    NoProviderOrLogin { agent: String } => Wrong,
        "The agent `{agent}` has neither a provider nor a login.",
        "Run `rolegate login {agent}`, or set `provider` under [agents.{agent}] to use an API key.";
    LoginUnsupported { agent: String } => Wrong,
        "`{agent}` has no login: only the kinds claude-code and codex do.",
        "Name one of those, or give the agent a `provider` with an API key.";

    // Providers and keys
    NoBaseUrl { provider: String } => Wrong,
        "The provider `{provider}` has no address that starts with https:// or http://.",
        "Set `base_url` under [providers.{provider}]. `rolegate manual models` has an example for each kind.";
    UnsupportedApi { provider: String, provider_kind: String } => Wrong,
        "The provider `{provider}` is of kind {provider_kind}, which has no such `api`.",
        "Remove `api` under [providers.{provider}].";
    InvalidHeader { provider: String, header: String } => Wrong,
        "The header {header:?} of the provider `{provider}` has a character that HTTP does not allow.",
        "Correct its name or value under [providers.{provider}].";
    InvalidProxy { provider: String } => Wrong,
        "The proxy of the provider `{provider}` is not an HTTP proxy.",
        "Write it as `http://HOST:PORT` or `https://HOST:PORT`.";
    RelativeCaFile { provider: String, path: String } => Wrong,
        "{path} is not an absolute path.",
        "Set `ca_file` under [providers.{provider}] to the absolute path of a PEM file.";
    EmptyCaFile { provider: String, path: String } => Wrong,
        "{path} holds no PEM certificate.",
        "Set `ca_file` under [providers.{provider}] to the absolute path of a PEM file.";
    TlsSetupFailed { provider: String, said: String } => Wrong,
        "Could not set up TLS for the provider `{provider}`: {said}.",
        "Install the system's CA certificates, or check `ca_file` under [providers.{provider}].";
    KeyNotSet { provider: String, variable: String } => Wrong,
        "The variable {variable} is not set, and the provider `{provider}` takes its key from it.",
        "Run `export {variable}=YOUR_KEY`, then try again.";
    InvalidKey { variable: String } => Wrong,
        "The variable {variable} holds a line break or a control character.",
        "Set it to the key alone, then try again.";
    KeyInSettings { provider: String } => Wrong,
        "[providers.{provider}] seems to hold a key where the name of a variable belongs.",
        "Put the key in an environment variable, and write that variable's name, such as `OPENAI_API_KEY`.";
    NoGhToken { host: String } => Wrong,
        "`gh` gave no token for {host}.",
        "Run `gh auth login --hostname {host}`, or set `token_env` under [forges.\"{host}\"].";
} }

fn set_provider(agent: &str, providers: &[String]) -> String {
    format!("Set `provider` under [agents.{agent}] to a [providers.NAME]. {}", known(providers))
}

fn known(names: &[String]) -> String {
    let list = if names.is_empty() { "none".into() } else { format!("`{}`", names.join("`, `")) };
    format!("The settings have {list}.")
}
