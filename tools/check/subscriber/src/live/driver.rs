//! Questions to the program's own UR library.

use std::ffi::{CStr, c_void};
use std::mem::transmute;
use std::ptr::null_mut;

use crate::checker::{Answer, Handle};
use crate::finding::{Device, Span};
use crate::protocol::Abi;

/// Declares the constants that every known release shares, and a test of their values.
macro_rules! constants {
    ($($name:ident = $value:expr;)*) => {
        $(pub const $name: u32 = $value;)*

        #[test]
        fn the_constants_are_those_of_ur() {
            // SAFETY: UR's enumerations and flags are all 32-bit numbers.
            $(assert_eq!($name, unsafe { std::mem::transmute_copy::<_, u32>(&ur_sys::$name) });)*
        }
    };
}

constants! {
    UR_RESULT_SUCCESS = 0;
    UR_DEVICE_TYPE_CPU = 4;
    UR_DEVICE_INFO_TYPE = 0;
    UR_DEVICE_INFO_NAME = 66;
    UR_DEVICE_INFO_PARENT_DEVICE = 75;
    UR_DEVICE_INFO_USM_HOST_SUPPORT = 83;
    UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT = 85;
    UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT = 87;
    UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS = 1;
    UR_USM_ALLOC_INFO_TYPE = 0;
    UR_USM_ALLOC_INFO_BASE_PTR = 1;
    UR_USM_ALLOC_INFO_SIZE = 2;
    UR_USM_TYPE_UNKNOWN = 0;
    UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT = 0;
    UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM = 0x30100;
    UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE = 1 << 1;
    UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY = 1 << 2;
    UR_EXP_KERNEL_ARG_TYPE_VALUE = 0;
    UR_EXP_KERNEL_ARG_TYPE_POINTER = 1;
}

/// A `Get..Info` function with one, two and three arguments before the query.
type Info1 = unsafe extern "C" fn(usize, u32, usize, *mut c_void, *mut usize) -> u32;
type Info2 = unsafe extern "C" fn(usize, usize, u32, usize, *mut c_void, *mut usize) -> u32;
type Info3 = unsafe extern "C" fn(usize, usize, usize, u32, usize, *mut c_void, *mut usize) -> u32;

/// Devices are partitioned no deeper than this.
const MOST_PARENTS: usize = 8;

pub struct Driver {
    pub abi: Abi,
    /// What loading added to the addresses of the library.
    pub bias: usize,
}

impl Driver {
    /// Calls the `Get..Info` function at `function`, which takes `subjects` before its query.
    fn info<T>(&self, function: usize, subjects: &[usize], query: u32, mut value: T) -> Option<T> {
        let function = self.bias.wrapping_add(function);
        let (size, out) = (size_of::<T>(), (&raw mut value).cast());
        // SAFETY: `memcts` found the function in the library and recognised the release. The handles
        // are those of a call that the program is making, and `value` is plain numbers.
        let result = unsafe {
            match *subjects {
                [a] => transmute::<usize, Info1>(function)(a, query, size, out, null_mut()),
                [a, b] => transmute::<usize, Info2>(function)(a, b, query, size, out, null_mut()),
                [a, b, c] => {
                    transmute::<usize, Info3>(function)(a, b, c, query, size, out, null_mut())
                }
                _ => return None,
            }
        };
        (result == UR_RESULT_SUCCESS).then_some(value)
    }

    fn device_info<T>(&self, device: usize, query: u32, value: T) -> Option<T> {
        self.info(self.abi.device_info, &[device], query, value)
    }

    pub fn is_cpu(&self, Handle(device): Handle) -> bool {
        self.device_info(device, UR_DEVICE_INFO_TYPE, 0) == Some(UR_DEVICE_TYPE_CPU)
    }

    pub fn describe(&self, Handle(device): Handle) -> Device {
        let allows = |query| {
            let flags = self.device_info(device, query, 0_u32);
            flags.map(|flags| flags & UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS != 0)
        };
        let parent = |device: &usize| {
            let parent = self.device_info(*device, UR_DEVICE_INFO_PARENT_DEVICE, 0_usize);
            parent.filter(|&parent| parent != 0)
        };
        let lineage = std::iter::successors(Some(device), parent);
        let name = self.device_info(device, UR_DEVICE_INFO_NAME, [0_u8; 512]);
        let name = name.unwrap_or([0; _]);
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        let registers = |query| self.device_info(device, query, 0_u8);
        Device {
            name: name.to_string_lossy().trim().into(),
            root: lineage.take(MOST_PARENTS).last().unwrap_or(device),
            // A device that does not answer gets the benefit of the doubt.
            system_usm: allows(UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT) != Some(false),
            shared_usm: allows(UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT) == Some(true),
            host_usm: allows(UR_DEVICE_INFO_USM_HOST_SUPPORT) == Some(true),
            registers: self.abi.register_query.and_then(registers) == Some(1),
        }
    }

    pub fn can_enable_peer(&self, device: Handle, peer: Handle) -> bool {
        let query = UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT;
        let ask = |function| self.info(function, &[device.0, peer.0], query, 0_i32);
        self.abi.peer_info.and_then(ask) == Some(1)
    }

    pub fn granularity(&self, context: Handle, device: Handle) -> Option<usize> {
        let subjects = [context.0, device.0, 1];
        let subjects = &subjects[..2 + usize::from(self.abi.granularity_has_size)];
        let query = UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM;
        let unit = self.info(self.abi.granularity_info?, subjects, query, 0_usize);
        unit.filter(|&unit| unit > 0)
    }

    pub fn ask(&self, context: Handle, address: usize) -> Answer {
        let (function, subjects) = (self.abi.allocation_info, [context.0, address]);
        let number = |query| self.info(function, &subjects, query, 0_usize).unwrap_or(0);
        match self.info(function, &subjects, UR_USM_ALLOC_INFO_TYPE, 0_u32) {
            None => Answer::Failed,
            Some(UR_USM_TYPE_UNKNOWN) => Answer::NotUsm,
            Some(_) => Answer::Usm(Span::new(
                number(UR_USM_ALLOC_INFO_BASE_PTR),
                number(UR_USM_ALLOC_INFO_SIZE),
            )),
        }
    }
}
