use jiff::civil::Date;
use serde_json::{Value, json};

use super::view;
use crate::error::Result;
use crate::supervisor::Project;
use crate::workflow::{Spend, SpendEntry, Subtotal};

/// Show the tokens and money spent in this repository, by day, role and model
#[derive(clap::Args)]
pub struct Args {
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, project: &Project) -> Result<()> {
        let subtotals = project.store()?.subtotals(Date::MIN..=Date::MAX)?;
        if self.json {
            view::print_json(&json!({
                "total": SpendEntry::from(subtotals.iter().map(|subtotal| subtotal.spend).sum::<Spend>()),
                "by_day": grouped(&subtotals, |subtotal| subtotal.day),
                "by_role": grouped(&subtotals, |subtotal| subtotal.role),
                "by_model": grouped(&subtotals, |subtotal| subtotal.model.clone()),
            }))?;
        } else {
            view::show(&view::spend::report(&subtotals));
        }
        Ok(())
    }
}

fn grouped<K: Ord + ToString>(subtotals: &[Subtotal], key: impl Fn(&Subtotal) -> K) -> Value {
    Spend::by(subtotals, key)
        .into_iter()
        .map(|(key, spend)| (key.to_string(), json!(SpendEntry::from(spend))))
        .collect()
}
