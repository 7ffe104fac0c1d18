//! What a worker reports of its library: the devices, and why an adapter has none.

use std::fs;

use memcts_fixtures::Runtime;
use ur_sys::{EntryPoint, Library, Profile};

use super::protocol::Discovered;
use crate::Loaded;

pub(super) fn survey(loaded: &Loaded, runtime: &Runtime) -> Discovered {
    let file = loaded.file.as_deref();
    let absences = runtime.absences().iter();
    let mut found = Discovered {
        file: file.map(|file| file.path().to_string_lossy().into_owned()),
        release: file.map_or(Profile::V2026_2, Library::profile).to_string(),
        reference: loaded.api.provides(EntryPoint::memctsGetConnection),
        devices: runtime.devices().into_iter().cloned().collect(),
        identity: runtime.identity().clone(),
        unlisted: absences
            .clone()
            .filter(|it| it.is_error)
            .map(|it| it.backend.name().to_owned())
            .collect(),
        absences: absences
            .map(|it| (it.backend.name().to_owned(), it.why.clone()))
            .collect(),
    };
    if let Some(library) = file.filter(|_| !found.reference) {
        found.absences.extend(silent_adapters(library, &found));
    }
    found
}

/// The adapters beside a vendor's loader that brought neither a device nor an error, each with the
/// likely reason.
fn silent_adapters(library: &Library, found: &Discovered) -> Vec<(String, String)> {
    let has_spoken = |backend: &str| {
        // The loader uses only one of the two Level Zero adapters.
        let family = backend.trim_end_matches("-v1").trim_end_matches("-v2");
        let with_device = found
            .devices
            .iter()
            .map(|device| -> &str { device.address.backend.name() });
        let without = found.absences.iter().map(|(backend, _)| backend.as_str());
        with_device
            .chain(without)
            .any(|known| known.starts_with(family))
    };
    let folder = library
        .path()
        .parent()
        .and_then(|folder| fs::read_dir(folder).ok());
    let files = folder.into_iter().flatten().flatten();
    let mut silent: Vec<_> = files
        .filter_map(|file| file.file_name().into_string().ok())
        .filter_map(|file| Some((backend_of(&file)?, file)))
        .filter(|(backend, _)| !has_spoken(backend))
        .collect();
    if silent.is_empty() {
        return silent;
    }
    silent.sort();
    let broken: Vec<_> = library
        .broken_adapters()
        .iter()
        .map(ToString::to_string)
        .collect();
    let explain = |(backend, file): (String, String)| {
        let why = broken.iter().find(|why| why.contains(&file)).cloned();
        let no_driver =
            || format!("{file} found no driver or no device; check that both are installed");
        (backend, why.unwrap_or_else(no_driver))
    };
    silent.into_iter().map(explain).collect()
}

fn backend_of(file: &str) -> Option<String> {
    match file.strip_prefix("libur_adapter_")?.strip_suffix(".so.0")? {
        "mock" => None,
        "level_zero" => Some("level-zero-v1".to_owned()),
        other => Some(other.replace('_', "-")),
    }
}
