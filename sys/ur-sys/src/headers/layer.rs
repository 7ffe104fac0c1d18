//! The layer that adapts each call to the [`Abi`] of a build between releases.
//!
//! It translates enums and flags, among the arguments and in the records that they point to, and
//! translates the result back. A call that it cannot translate is withheld: it returns a code of its
//! own, which [`Api::why_withheld`] explains.

use std::collections::BTreeMap;

use super::Abi;
use super::abi::{Fate, LAUNCH};
use super::measure::base_type;
use crate::declared::{self, Function, Record};
use crate::{Api, EntryPoint, types::*};

/// The first of the codes for withheld calls, which lie far above UR's own.
const WITHHELD: u32 = 0x7fff_0000;

/// The records that are passed as arrays, with where the count stands relative to the pointer.
const ARRAYS: [(&str, isize); 2] = [
    ("ur_exp_kernel_arg_properties_t", -1),
    ("ur_device_binary_t", 1),
];

/// The records that may follow another through its `pNext`.
const CHAINS: [(&str, [&str; 2]); 1] = [(
    "ur_usm_desc_t",
    ["ur_usm_host_desc_t", "ur_usm_device_desc_t"],
)];

/// What becomes of a value, or the code with which the call then ends.
type Outcome = Result<u32, ur_result_t>;

/// What is done to an argument, or to a field of a record.
enum Step {
    Enum(BTreeMap<u32, Outcome>),
    /// By bit.
    Flags(BTreeMap<u32, Outcome>),
    /// The pointer must be null.
    OnlyNull(ur_result_t),
    /// The pointer is replaced by one to a translated copy.
    Records {
        size: usize,
        /// The index of the argument that counts them, if there are several.
        count: Option<usize>,
        /// By offset.
        fields: Vec<(usize, Step)>,
    },
}

/// The steps for the arguments of one entry point, by index, or the code that every call gets.
type Plan = Result<Vec<(usize, Step)>, ur_result_t>;

pub(crate) struct Adapted {
    beneath: Box<dyn Api>,
    plans: Vec<Plan>,
    results: BTreeMap<u32, u32>,
    /// By the code, less [`WITHHELD`]. Every process with the same `Abi` numbers them alike.
    reasons: Vec<String>,
}

impl Adapted {
    pub fn new(beneath: Box<dyn Api>, abi: &Abi) -> Self {
        let mut planner = Planner {
            abi,
            reasons: Vec::new(),
        };
        let functions = EntryPoint::ALL.iter().zip(declared::current_functions());
        let plan = |(&entry, function)| match beneath.provides(entry) {
            true => planner.entry_point(&function),
            false => Ok(Vec::new()),
        };
        Self {
            plans: functions.map(plan).collect(),
            beneath,
            results: abi.results.clone(),
            reasons: planner.reasons,
        }
    }

    /// Translates the arguments in place, and returns the copies that they now point to.
    ///
    /// # Safety
    /// `arguments` must point to the arguments of `entry`, which meet its contract.
    unsafe fn translate(
        &self,
        entry: EntryPoint,
        arguments: &[*mut u8],
    ) -> Result<Vec<Vec<u64>>, ur_result_t> {
        let mut copies = Vec::new();
        for (index, step) in self.plans[entry as usize].as_ref().map_err(|&code| code)? {
            // SAFETY: the step was planned for the type of this argument.
            unsafe { step.apply(arguments[*index], arguments, &mut copies) }?;
        }
        Ok(copies)
    }
}

impl Step {
    /// # Safety
    /// `place` must hold a valid value of the type for which this was planned.
    unsafe fn apply(
        &self,
        place: *mut u8,
        arguments: &[*mut u8],
        copies: &mut Vec<Vec<u64>>,
    ) -> Result<(), ur_result_t> {
        let (number, pointer) = (place.cast::<u32>(), place.cast::<*const u8>());
        // SAFETY: the caller's promise; and a copy has room and alignment for all its records.
        unsafe {
            match self {
                Self::Enum(fates) => {
                    *number = fates.get(&*number).copied().unwrap_or(Ok(*number))?
                }
                Self::Flags(fates) => {
                    let set = (0..u32::BITS)
                        .map(|bit| 1 << bit)
                        .filter(|bit| *number & bit != 0);
                    let mut theirs = set.map(|bit| fates.get(&bit).copied().unwrap_or(Ok(bit)));
                    *number = theirs.try_fold(0, |all, bit| bit.map(|bit| all | bit))?;
                }
                _ if (*pointer).is_null() => {}
                &Self::OnlyNull(code) => return Err(code),
                Self::Records {
                    size,
                    count,
                    fields,
                } => {
                    let count = count.map_or(1, |index| *arguments[index].cast::<u32>() as usize);
                    let mut copy = vec![0_u64; (size * count).div_ceil(8)];
                    let start = copy.as_mut_ptr().cast::<u8>();
                    start.copy_from_nonoverlapping(*pointer, size * count);
                    for record in 0..count {
                        for (offset, step) in fields {
                            step.apply(start.add(record * size + offset), arguments, copies)?;
                        }
                    }
                    *pointer = start;
                    copies.push(copy);
                }
            }
        }
        Ok(())
    }
}

struct Planner<'a> {
    abi: &'a Abi,
    reasons: Vec<String>,
}

impl Planner<'_> {
    fn code(&mut self, reason: String) -> ur_result_t {
        let known = self.reasons.iter().position(|it| *it == reason);
        let index = known.unwrap_or_else(|| {
            self.reasons.push(reason);
            self.reasons.len() - 1
        });
        ur_result_t(WITHHELD + index as u32)
    }

    fn entry_point(&mut self, function: &Function) -> Plan {
        if let Some(why) = self.abi.unusable.get(function.name) {
            return Err(self.code(why.clone()));
        }
        // The layer beneath takes these arguments apart, and the library never sees them.
        if function.name == LAUNCH && self.abi.uses_older("urEnqueueKernelLaunch") {
            return Ok(Vec::new());
        }
        let mut steps = Vec::new();
        for (index, &of_type) in function.arguments.iter().enumerate() {
            let record = declared::records().find(|it| it.name == base_type(of_type));
            let step = match record.filter(|_| of_type.starts_with('*')) {
                Some(record) => self.records(&record, index).unwrap_or_else(|why| {
                    Some(Step::OnlyNull(
                        self.code(format!("{} is not called: {why}", function.name)),
                    ))
                }),
                None => self.number(of_type),
            };
            steps.extend(step.map(|step| (index, step)));
        }
        Ok(steps)
    }

    /// The step for an enum or for flags, if this type is one that needs any.
    fn number(&mut self, of_type: &str) -> Option<Step> {
        let fates = self.abi.values.get(of_type).filter(|it| !it.is_empty())?;
        let outcome = |(&ours, fate): (&u32, &Fate)| match fate {
            Fate::Becomes(theirs) => (ours, Ok(*theirs)),
            Fate::Unsupported => (ours, Err(UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION)),
            Fate::Withheld(why) => (ours, Err(self.code(why.clone()))),
        };
        let outcomes = fates.iter().map(outcome).collect();
        Some(match declared::flags().any(|it| it.name == of_type) {
            true => Step::Flags(outcomes),
            false => Step::Enum(outcomes),
        })
    }

    /// The step for a pointer to `record` that is the argument at `index`, or why none can be passed.
    fn records(&mut self, record: &Record, index: usize) -> Result<Option<Step>, String> {
        let abi = self.abi;
        if let Some(why) = abi.unusable.get(record.name) {
            return Err(why.clone());
        }
        let mut fields = Vec::new();
        for &(name, of_type, offset) in &record.fields {
            let mut chained = CHAINS
                .iter()
                .filter(|it| (it.0, "pNext") == (record.name, name))
                .flat_map(|it| it.1);
            // What lies deeper is passed as it is, or not at all.
            let deeper = abi.why_not_as_it_is(base_type(of_type));
            let step = match deeper.or_else(|| chained.find_map(|it| abi.why_not_as_it_is(it))) {
                _ if abi.values.contains_key(of_type) => self.number(of_type),
                Some(why) if of_type.starts_with('*') => Some(Step::OnlyNull(self.code(why))),
                Some(why) => return Err(why),
                None => None,
            };
            fields.extend(step.map(|step| (offset, step)));
        }
        let array = ARRAYS.iter().find(|it| it.0 == record.name);
        Ok((!fields.is_empty()).then(|| Step::Records {
            size: record.size,
            count: array.and_then(|it| index.checked_add_signed(it.1)),
            fields,
        }))
    }
}

macro_rules! adapt_each {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        impl Api for Adapted {
            fn beneath(&self) -> Option<&dyn Api> {
                Some(&*self.beneath)
            }

            fn provides(&self, entry: EntryPoint) -> bool {
                self.plans[entry as usize].is_ok() && self.beneath.provides(entry)
            }

            fn why_switched_off(&self, entry: EntryPoint) -> Option<&str> {
                self.why_withheld(*self.plans[entry as usize].as_ref().err()?)
            }

            fn why_withheld(&self, result: ur_result_t) -> Option<&str> {
                Some(self.reasons.get(result.0.checked_sub(WITHHELD)? as usize)?)
            }

            $(unsafe fn $name(&self, $(mut $argument: $type),*) -> ur_result_t {
                // SAFETY: these are the caller's arguments, and the copies outlive the call.
                let result = unsafe {
                    match self.translate(EntryPoint::$name, &[$((&raw mut $argument).cast()),*]) {
                        Ok(_copies) => self.beneath.$name($($argument),*),
                        Err(code) => return code,
                    }
                };
                self.results.get(&result.0).map_or(result, |&ours| ur_result_t(ours))
            })*
        }
    };
}

crate::for_entry_points!(adapt_each);
