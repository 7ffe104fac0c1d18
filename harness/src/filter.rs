//! Choosing cases by id, as `cargo test` does.

use memcts_reports::program::hint;
use memcts_reports::shell_command;

use crate::run::SHUTDOWN;
use crate::{Case, Catalog, Error};

/// Which cases are wanted. The default wants them all.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Filter {
    /// Only the cases whose id contains one of these
    #[arg(value_name = "FILTER")]
    pub include: Vec<String>,

    /// Match filters against whole ids
    #[arg(long)]
    pub exact: bool,

    /// Leave out the cases whose id contains this; repeatable
    #[arg(long, value_name = "FILTER")]
    pub skip: Vec<String>,
}

impl Filter {
    /// The wanted cases. Every filter must match one, so that a misspelt name cannot quietly
    /// shrink a run.
    pub fn select<'a>(&self, catalog: &'a Catalog) -> Result<Vec<&'a Case>, Error> {
        catalog.check()?;
        let is_named = self.include.iter().any(|filter| filter == SHUTDOWN.id());
        let cases = catalog.cases().iter().chain(is_named.then(|| &*SHUTDOWN));
        for filter in &self.include {
            if !cases.clone().any(|case| self.matches(filter, case)) {
                return Err(self.no_match(filter, catalog));
            }
        }
        let any = |filters: &[String], case| filters.iter().any(|text| self.matches(text, case));
        let wanted: Vec<_> = cases
            .filter(|case| self.include.is_empty() || any(&self.include, case))
            .filter(|case| !any(&self.skip, case))
            .collect();
        if wanted.is_empty() {
            return Err(Error::new(
                "--skip leaves no case",
                format!("skip less; {} shows the cases", hint("list")),
            ));
        }
        Ok(wanted)
    }

    fn matches(&self, filter: &str, case: &Case) -> bool {
        if self.exact {
            case.id() == filter
        } else {
            case.id().contains(filter)
        }
    }

    fn no_match(&self, filter: &str, catalog: &Catalog) -> Error {
        let ids = || catalog.cases().iter().map(Case::id);
        let cure = if ids().any(|id| id.contains(filter)) {
            "it is only part of an id: leave out --exact, or give the whole id".to_owned()
        } else if catalog.rules().iter().any(|rule| rule.id() == filter) {
            let explain = hint(&format!("explain {filter}"));
            format!("that is a rule, and filters match cases; {explain} lists its cases")
        } else if let Some((case, target)) = filter.split_once('@') {
            // A merged report puts the machine after a second `@`.
            let target = target.split('@').next().unwrap_or(target);
            let words = [case, "--target", target].map(str::to_owned);
            format!("name the target apart: {}", shell_command(words))
        } else {
            let parts = ids().flat_map(|id| id.split("::").chain([id]));
            match closest(filter, parts) {
                Some(near) => format!("did you mean `{near}`? {} shows the cases", hint("list")),
                None => hint("list") + " shows the cases",
            }
        };
        Error::new(format!("no case matches {filter:?}"), cure)
    }
}

/// The candidate that `misspelt` most likely means, if any is close.
pub fn closest<'a>(
    misspelt: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    memcts_text::closest(misspelt, candidates)
}
