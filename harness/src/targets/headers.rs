//! `--ur-include`: the headers that each `--ur` library was built from.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use memcts_reports::{Report, Status};
use memcts_text::{count, printable};
use ur_sys::headers::{Abi, Constness, Header, HeaderError};

use crate::{Error, Selection, console};

/// This many crashes in one entry point are more likely one wrong signature than as many bugs.
const SUSPICIOUS_CRASHES: usize = 5;

impl Selection {
    /// What `--ur-include` names for the `--ur` library at `index`.
    pub(super) fn headers_of(&self, index: usize) -> Option<&Path> {
        match self.includes.as_slice() {
            [for_all] => Some(for_all),
            each => each.get(index).map(|path| path.as_path()),
        }
    }

    /// Checks the headers of each `--ur` library, and says what is made of those that no release has.
    pub(super) fn abis(&self) -> Result<Vec<Option<Abi>>, Error> {
        let (headers, libraries) = (self.includes.len(), self.libraries.len());
        if headers > 1 && headers != libraries {
            return Err(Error::new(
                format!(
                    "there are {headers} --ur-include options for {}",
                    count(libraries, "--ur option")
                ),
                "give one for all the libraries, or one for each in the same order",
            )
            .whatever_the_library());
        }
        let abis: Vec<_> = self
            .includes
            .iter()
            .map(|path| check(path))
            .collect::<Result<_, _>>()?;
        Ok((0..libraries)
            .map(|index| abis.get(index).or(abis.first()).cloned())
            .collect())
    }
}

fn check(path: &Path) -> Result<Abi, Error> {
    let abi = Header::read(path, Constness::Ignored).and_then(|header| header.abi());
    let abi = abi.map_err(|why| {
        let error = Error::plain(format!("--ur-include: {}", printable(&why.to_string())));
        match why {
            HeaderError::NoCompiler(..) => error.whatever_the_library(),
            _ => error,
        }
    })?;
    if !abi.is_release() {
        console::tell("note", format!("the header in {path:?} {}", abi.summary()));
    }
    Ok(abi)
}

/// Speaks up when a library whose headers were not checked crashes again and again in one entry
/// point, and no documented finding explains it.
pub(crate) fn hint_at_the_abi(report: &Report, selection: &Selection) {
    let is_crash = |status| status == Status::Crash;
    if !selection.includes.is_empty() || !report.results.iter().any(|it| is_crash(it.status)) {
        return;
    }
    let mut crashes = BTreeMap::<_, HashMap<_, usize>>::new();
    for cause in report.causes().iter().filter(|cause| !cause.known) {
        for result in cause.results.iter().map(|&index| &report.results[index]) {
            let target = report
                .target(&result.target)
                .filter(|it| !it.library.is_empty());
            if let Some((target, call)) = target.zip(result.unfinished_call())
                && is_crash(result.status)
                && result.is_unexpected()
            {
                *crashes
                    .entry((call, &target.ur_release))
                    .or_default()
                    .entry(&target.id)
                    .or_default() += 1;
            }
        }
    }
    let is_planted = report.runs.iter().any(|run| run.fault.is_some());
    for ((call, release), by_target) in crashes.into_iter().filter(|_| !is_planted) {
        let most = by_target.into_values().max().unwrap_or_default();
        if most >= SUSPICIOUS_CRASHES {
            console::tell(
                "note",
                format!(
                    "{most} cases crashed in {call} on one target. If the library is a build between \
                     releases, that function may not have the parameters of {release}; \
                     --ur-include DIR checks the headers that it was built from"
                ),
            );
        }
    }
}
