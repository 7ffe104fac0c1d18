//! The two shapes in which UR answers queries.

use ur_sys::*;

use crate::boundary::{Address, Out};
use crate::error::{Error, Result, ensure};

/// Where the answer to a `GetInfo` call goes: `propSize`, `pPropValue` and `pPropSizeRet`.
pub struct Reply(pub usize, pub Option<Address>, pub Option<Out<usize>>);

impl Reply {
    pub fn value<T: Copy>(self, value: T) -> Result {
        self.values(&[value])
    }

    pub fn flag(self, value: bool) -> Result {
        self.value(ur_bool_t::from(value))
    }

    pub fn text(self, text: &str) -> Result {
        self.values(&[text.as_bytes(), &[0]].concat())
    }

    pub fn values<T: Copy>(self, values: &[T]) -> Result {
        let Self(room, destination, size_out) = self;
        let size = size_of_val(values);
        if let Some(Address(destination)) = destination {
            ensure(
                room >= size,
                UR_RESULT_ERROR_INVALID_SIZE,
                "propSize is too small",
            )?;
            // SAFETY: the caller gave `room` bytes there. Copying bytes needs no alignment.
            unsafe {
                std::ptr::copy_nonoverlapping(values.as_ptr().cast(), destination as *mut u8, size)
            };
        } else {
            let asks_for_size = matches!((room, &size_out), (0, Some(_)));
            ensure(
                asks_for_size,
                UR_RESULT_ERROR_INVALID_NULL_POINTER,
                "pPropValue is null",
            )?;
        }
        size_out.map_or(Ok(()), |out| out.set(size))
    }
}

/// Refuses a query. `name` is its name in UR, if it has one.
pub fn unanswered(name: Option<&str>) -> Result {
    Err(match name {
        Some(name) => Error::new(
            UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
            format!("the reference implementation does not answer {name}"),
        ),
        None => Error::new(UR_RESULT_ERROR_INVALID_ENUMERATION, "the query is unknown"),
    })
}

/// Answers a call that lists handles: as many as fit, and how many there are.
pub fn list<T: Copy>(all: &[T], room: u32, out: Option<Out<T>>, count: Option<Out<u32>>) -> Result {
    if let Some(out) = out {
        ensure(
            room != 0,
            UR_RESULT_ERROR_INVALID_SIZE,
            "NumEntries is zero",
        )?;
        out.set_all(&all[..all.len().min(room as usize)])?;
    }
    count.map_or(Ok(()), |count| count.set(all.len() as u32))
}
