//! All the cases and rules of one crate.

use std::collections::BTreeSet;

use crate::case::Definition;
use crate::rule::Declaration;
use crate::run::SHUTDOWN;
use crate::{Case, Error, Rule};

/// Cases and rules, each sorted by id.
#[derive(Debug)]
pub struct Catalog {
    cases: Vec<Case>,
    rules: Vec<Rule>,
}

impl Catalog {
    /// Collects what the crate `name` declares with `#[case]` and `rule!`. The program must link
    /// that crate: `use memcts_suites as _;` is enough.
    pub fn of_crate(name: &str) -> Self {
        Self::of_crates(|declarer| declarer == name)
    }

    /// Collects what is declared by those linked crates whose name `is_wanted`.
    pub fn of_crates(is_wanted: impl Fn(&str) -> bool) -> Self {
        let is_inside = |module: &str| module.split("::").next().is_some_and(&is_wanted);
        let mut cases = Vec::new();
        for definition in inventory::iter::<Definition> {
            if is_inside(definition.module) {
                (definition.expand)(definition, &mut cases);
            }
        }
        cases.sort_by(|a, b| a.id().cmp(b.id()));

        let declared = inventory::iter::<Declaration>
            .into_iter()
            .filter(|declaration| is_inside(declaration.module))
            .map(|declaration| declaration.rule);
        let mut rules: Vec<_> = declared
            .chain(cases.iter().map(|case| *case.rule()))
            .collect();
        rules.sort_by_key(Rule::id);
        rules.dedup();
        Self { cases, rules }
    }

    /// Every case.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// Every rule, with or without a case.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The case with this id, which may also be the harness's own case, `process::shutdown`.
    pub fn case(&self, id: &str) -> Option<&Case> {
        match self.cases.binary_search_by(|case| case.id().cmp(id)) {
            Ok(index) => Some(&self.cases[index]),
            Err(_) => (id == SHUTDOWN.id()).then(|| &*SHUTDOWN),
        }
    }

    /// Every id that [`case`](Self::case) knows, and so that an expectation may name.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.cases.iter().chain([&*SHUTDOWN]).map(Case::id)
    }

    /// The cases that check `rule`.
    pub fn cases_of(&self, rule: &Rule) -> impl Iterator<Item = &Case> {
        self.cases
            .iter()
            .filter(|case| case.rule().id() == rule.id())
    }

    /// Refuses a catalog with which a run would pass without testing what its author meant.
    pub(crate) fn check(&self) -> Result<(), Error> {
        match self.untested().as_slice() {
            [] => Ok(()),
            problems => Err(Error::plain(problems.join("\n"))),
        }
    }

    /// There may be no case at all, or a case that another with the same id hides.
    fn untested(&self) -> Vec<String> {
        if self.cases.is_empty() {
            let modules = inventory::iter::<Definition>
                .into_iter()
                .map(|it| it.module);
            let crates: BTreeSet<_> = modules.filter_map(|it| it.split("::").next()).collect();
            return vec![format!(
                "this suite has no case; declare one with #[case], or check the name that \
                 Catalog::of_crate is given (the linked crates with cases are {crates:?})"
            )];
        }
        let twins = self
            .cases
            .windows(2)
            .filter(|pair| pair[0].id() == pair[1].id());
        twins
            .map(|pair| format!("two cases have the id {}", pair[0].id()))
            .collect()
    }

    /// Mistakes in the declarations that the compiler cannot see. A test should find none.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = self.untested();
        for pair in self
            .rules
            .windows(2)
            .filter(|pair| pair[0].id() == pair[1].id())
        {
            problems.push(format!("two rules have the id {}", pair[0].id()));
        }
        for case in self.cases.iter().filter(|case| !is_plain(case.id())) {
            problems.push(format!(
                "the id {} is not safe to paste: keep each segment to letters, digits and `_-.+`",
                case.id()
            ));
        }
        for rule in self
            .rules
            .iter()
            .filter(|rule| self.cases_of(rule).next().is_none())
        {
            problems.push(format!("the rule {} has no case", rule.id()));
        }
        problems
    }
}

fn is_plain(id: &str) -> bool {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-.+".contains(c);
    id.split("::")
        .all(|segment| !segment.is_empty() && segment.chars().all(is_safe))
}
