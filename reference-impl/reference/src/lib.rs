//! The reference implementation of Unified Runtime: the front, over the list of backends.

use std::sync::{Arc, LazyLock};

use memcts_backend::Backend;
use ur_sys::Api;

/// Every backend, in the order of their adapters.
#[rustfmt::skip]
const BACKENDS: &[Backend] = &[
    memcts_soft::BACKEND,
    memcts_cuda::BACKEND,
    memcts_opencl::BACKEND,
    memcts_level_zero::BACKEND,
];

/// The variable that limits the backends to a comma-separated list, such as `soft,cuda`.
pub const BACKENDS_VARIABLE: &str = "MEMCTS_REFERENCE_BACKENDS";

/// The reference's table of entry points. No driver is loaded until its platforms are asked for.
pub fn api() -> Arc<dyn Api> {
    static API: LazyLock<Arc<dyn Api>> = LazyLock::new(|| {
        let list = std::env::var_os(BACKENDS_VARIABLE).unwrap_or_default();
        let (chosen, unknown) = choose(&list.to_string_lossy());
        for name in unknown {
            let known: Vec<_> = BACKENDS.iter().map(|backend| backend.name).collect();
            let known = known.join(", ");
            eprintln!("memcts: {BACKENDS_VARIABLE} names {name:?}, but the backends are {known}");
        }
        memcts_front::api(&chosen)
    });
    Arc::clone(&API)
}

/// The backends that `list` names, or all if it names none, and the names that are not backends.
fn choose(list: &str) -> (Vec<Backend>, Vec<String>) {
    let tidy = |name: &str| name.trim().to_lowercase().replace('_', "-");
    let mut names: Vec<_> = list
        .split(',')
        .map(tidy)
        .filter(|name| !name.is_empty())
        .collect();
    let wanted =
        |backend: &&Backend| names.is_empty() || names.iter().any(|name| name == backend.name);
    let chosen: Vec<_> = BACKENDS.iter().filter(wanted).copied().collect();
    names.retain(|name| chosen.iter().all(|backend| backend.name != name));
    (chosen, names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_list_means_every_backend() {
        assert_eq!(choose(" ").0.len(), BACKENDS.len());
    }

    #[test]
    fn a_misspelt_backend_is_named_and_the_rest_are_kept() {
        let (chosen, unknown) = choose(" Soft, cudda,");
        assert_eq!(
            chosen
                .iter()
                .map(|backend| backend.name)
                .collect::<Vec<_>>(),
            ["soft"]
        );
        assert_eq!(unknown, ["cudda"]);
    }
}
