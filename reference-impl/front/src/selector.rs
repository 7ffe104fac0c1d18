//! `ONEAPI_DEVICE_SELECTOR`, which chooses the devices that `urDeviceGetSelected` lists.
//!
//! Its value is terms joined by `;`. A term is `BACKEND:DEVICE,DEVICE..`, and discards those devices
//! instead of accepting them if it starts with `!`. A device is `*`, a type or a number.

use ur_sys::*;

use crate::error::{OrCode, Result};

pub const VARIABLE: &str = "ONEAPI_DEVICE_SELECTOR";

/// The software devices have no backend that UR can name, so only `*` chooses them.
const BACKENDS: [(&str, ur_backend_t); 6] = [
    ("level_zero", UR_BACKEND_LEVEL_ZERO),
    ("opencl", UR_BACKEND_OPENCL),
    ("cuda", UR_BACKEND_CUDA),
    ("hip", UR_BACKEND_HIP),
    ("native_cpu", UR_BACKEND_NATIVE_CPU),
    ("offload", UR_BACKEND_OFFLOAD),
];

/// The devices that one item of a term names.
enum Devices {
    All,
    OfType(ur_device_type_t),
    Numbered(usize),
    /// Sub-devices, such as `0.1`, which the reference does not have.
    Parts,
}

impl Devices {
    fn parse(text: &str) -> Option<Self> {
        let mut levels = text.split('.');
        let root = match levels.next()? {
            "*" => Self::All,
            "cpu" => Self::OfType(UR_DEVICE_TYPE_CPU),
            "gpu" => Self::OfType(UR_DEVICE_TYPE_GPU),
            "fpga" => Self::OfType(UR_DEVICE_TYPE_FPGA),
            number => Self::Numbered(number.parse().ok()?),
        };
        let is_valid = |part: &str| part == "*" || part.parse::<usize>().is_ok();
        // Below a `*` there can only be another.
        if text
            .split("*.")
            .skip(1)
            .any(|rest| !rest.is_empty() && rest != "*")
        {
            return None;
        }
        match levels.clone().count() {
            0 => Some(root),
            1 | 2 => levels.all(is_valid).then_some(Self::Parts),
            _ => None,
        }
    }
}

struct Filter {
    discards: bool,
    backend: Option<ur_backend_t>,
    devices: Devices,
}

/// A parsed value of the variable.
pub struct Selector(Vec<Filter>);

impl Selector {
    pub fn parse(text: &str) -> Result<Self> {
        let (text, mut filters) = (text.to_lowercase(), Vec::new());
        let invalid = UR_RESULT_ERROR_INVALID_VALUE;
        for term in text.split(';').filter(|term| !term.is_empty()) {
            let accepting = term.strip_prefix('!').unwrap_or(term);
            let (name, devices) = accepting.split_once(':').or_code(
                invalid,
                "a term of ONEAPI_DEVICE_SELECTOR is not BACKEND:DEVICES",
            )?;
            let known = BACKENDS.iter().find(|(known, _)| *known == name);
            let backend = match name {
                "*" => None,
                _ => Some(
                    known
                        .or_code(invalid, "ONEAPI_DEVICE_SELECTOR names an unknown backend")?
                        .1,
                ),
            };
            for devices in devices.split(',') {
                let devices = Devices::parse(devices).or_code(
                    invalid,
                    "a device in ONEAPI_DEVICE_SELECTOR is not *, cpu, gpu, fpga or a number",
                )?;
                filters.push(Filter {
                    discards: term.starts_with('!'),
                    backend,
                    devices,
                });
            }
        }
        Ok(Self(filters))
    }

    /// Whether a device is selected. Devices are numbered across all the platforms of their backend.
    pub fn selects(&self, backend: ur_backend_t, kind: ur_device_type_t, number: usize) -> bool {
        let matches = |filter: &&Filter| {
            filter.backend.is_none_or(|it| it == backend)
                && match filter.devices {
                    Devices::All => true,
                    Devices::OfType(wanted) => wanted == kind,
                    Devices::Numbered(wanted) => wanted == number,
                    Devices::Parts => false,
                }
        };
        let mut matching = self.0.iter().filter(matches).peekable();
        // With no accepting term, every device that is not discarded is accepted.
        let is_accepted = matching.peek().is_some() || self.0.iter().all(|it| it.discards);
        is_accepted && !matching.any(|it| it.discards)
    }
}
