//! The forge trait, against the local forge, a real Gitea and a fake GitHub.
#![cfg(test)]

/// Makes a test of each function for each of the forges.
macro_rules! on_forges {
    ([$($module:ident: $kind:ident),*], $tests:tt) => {
        $(on_forges!(@one $module, $kind, $tests);)*
    };
    (@one $module:ident, $kind:ident, [$($test:ident),* $(,)?]) => {
        mod $module {
            $(
                #[tokio::test]
                async fn $test() {
                    super::$test(crate::rig::Rig::new(rolegate::config::forge::ForgeKind::$kind).await).await;
                }
            )*
        }
    };
}

mod access;
mod addresses;
mod checkout;
mod ci;
mod everywhere;
mod faults;
mod gitea;
mod github;
mod interrupted;
mod live;
mod outgoing;
mod own_commits;
mod posts;
mod reads;
mod rig;
mod rules;
mod servers;
mod setup;
