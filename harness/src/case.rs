//! Cases, as `#[case]` registers them.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use memcts_fixtures::{Capability, Device, Observation, Outcome, Param};

use crate::Rule;
use crate::rule::one_line;

type Body = dyn Fn(&Device) -> Outcome<Option<Observation>> + Send + Sync;

/// A function marked `#[case]`, with one value for each of its `#[each]` parameters.
#[derive(Clone)]
pub struct Case {
    id: String,
    rule: Rule,
    needs: Vec<Capability>,
    lacks: Vec<Capability>,
    peers: usize,
    validation: bool,
    undefined: bool,
    large: bool,
    source: Option<&'static str>,
    steps: Option<Arc<dyn Fn() -> Vec<String> + Send + Sync>>,
    definition: &'static Definition,
    body: Arc<Body>,
}

impl Case {
    /// `suite::group::name`, then a segment for each parameter.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The id without the parameters: what all cases of one function share.
    pub fn function(&self) -> String {
        self.definition.id()
    }

    /// The rule that it checks.
    pub fn rule(&self) -> &Rule {
        &self.rule
    }

    /// What it does, on one line.
    pub fn description(&self) -> String {
        one_line(self.definition.documentation)
    }

    /// The capabilities without which it is skipped.
    pub fn needs(&self) -> &[Capability] {
        &self.needs
    }

    /// The capabilities with which it is skipped.
    pub fn lacks(&self) -> &[Capability] {
        &self.lacks
    }

    pub(crate) fn peers(&self) -> usize {
        self.peers
    }

    /// Whether it runs with UR's parameter validation layer on.
    pub fn needs_validation(&self) -> bool {
        self.validation
    }

    /// Whether it does something that a vendor's library leaves undefined.
    pub fn is_undefined(&self) -> bool {
        self.undefined
    }

    /// Whether it belongs to the `--large` tier.
    pub fn is_large(&self) -> bool {
        self.large
    }

    /// The public bug that a regression case keeps caught.
    pub fn source(&self) -> Option<&'static str> {
        self.source
    }

    /// What a generated case does, a line for each step. A case that is written by hand has none.
    pub fn steps(&self) -> Vec<String> {
        self.steps.as_ref().map(|steps| steps()).unwrap_or_default()
    }

    /// The file and line of its function.
    pub fn location(&self) -> (&'static str, u32) {
        (self.definition.file, self.definition.line)
    }

    /// The case as reports describe it.
    pub fn describe(&self) -> memcts_reports::Case {
        let mut case = memcts_reports::Case::new(self.id(), self.description());
        case.source = self.source.map(str::to_owned);
        case
    }

    /// Runs the body in this process, with no deadline and whatever the device's capabilities.
    pub fn run(&self, device: &Device) -> Outcome<Option<Observation>> {
        (self.body)(device)
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Case").field(&self.id).finish()
    }
}

/// What `#[case]` records about a function.
#[doc(hidden)]
pub struct Definition {
    pub module: &'static str,
    pub name: &'static str,
    pub documentation: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub expand: fn(&'static Definition, &mut Vec<Case>),
}

inventory::collect!(Definition);

impl Definition {
    fn id(&self) -> String {
        match self.module.split_once("::") {
            Some((_crate, path)) => format!("{path}::{}", self.name),
            None => self.name.to_owned(),
        }
    }

    pub fn case(
        &'static self,
        rule: impl Borrow<Rule>,
        body: impl Fn(&Device) -> Outcome<Option<Observation>> + Send + Sync + 'static,
    ) -> Builder {
        Builder(Case {
            id: self.id(),
            rule: *rule.borrow(),
            needs: Vec::new(),
            lacks: Vec::new(),
            peers: 0,
            validation: false,
            undefined: false,
            large: false,
            source: None,
            steps: None,
            definition: self,
            body: Arc::new(body),
        })
    }
}

/// Has a method for each option of `#[case]`.
#[doc(hidden)]
pub struct Builder(Case);

impl Builder {
    pub fn param(mut self, value: &impl Param) -> Self {
        self.0.id.push_str("::");
        self.0.id.push_str(&value.id());
        self.needs(value.needs()).large(value.is_large())
    }

    pub fn needs(mut self, capabilities: impl IntoIterator<Item = Capability>) -> Self {
        for capability in capabilities {
            if !self.0.needs.contains(&capability) {
                self.0.needs.push(capability);
            }
        }
        self
    }

    pub fn lacks(mut self, capabilities: impl IntoIterator<Item = Capability>) -> Self {
        self.0.lacks.extend(capabilities);
        self
    }

    pub fn peers(mut self, count: usize) -> Self {
        self.0.peers = count;
        self.needs([Capability::PeerProcess])
    }

    pub fn validation(mut self, on: bool) -> Self {
        self.0.validation = on;
        self
    }

    pub fn undefined(mut self, on: bool) -> Self {
        self.0.undefined = on;
        self
    }

    pub fn large(mut self, on: bool) -> Self {
        self.0.large |= on;
        self
    }

    pub fn source(mut self, url: &'static str) -> Self {
        self.0.source = Some(url);
        self
    }

    pub fn steps(mut self, steps: impl Fn() -> Vec<String> + Send + Sync + 'static) -> Self {
        self.0.steps = Some(Arc::new(steps));
        self
    }

    pub fn build(self) -> Case {
        self.0
    }
}

/// Lets `#[each]` take values and references alike.
#[doc(hidden)]
pub fn owned<T: Param + Clone + Send + Sync + 'static>(value: impl Borrow<T>) -> T {
    value.borrow().clone()
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a case returns `Outcome` or `Outcome<Observation>`, not `{Self}`"
)]
pub trait CaseReturn {
    fn into_observation(self) -> Outcome<Option<Observation>>;
}

impl CaseReturn for Outcome {
    fn into_observation(self) -> Outcome<Option<Observation>> {
        self.map(|()| None)
    }
}

impl CaseReturn for Outcome<Observation> {
    fn into_observation(self) -> Outcome<Option<Observation>> {
        self.map(Some)
    }
}
