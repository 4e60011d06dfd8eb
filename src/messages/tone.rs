/// How a piece of text is set off. It displays as the dashboard's class for it.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Plain,
    /// Plain, for an event that only the log shows.
    Routine,
    Faint,
    Strong,
    Code,
    Good,
    #[strum(serialize = "warn")]
    Warning,
    Bad,
}
