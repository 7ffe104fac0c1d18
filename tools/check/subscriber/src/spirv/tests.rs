//! Hand-assembled kernels. `ci/checks/check.sh` tries what icpx emits, optimised and not.

use super::module::{MAGIC, op::*};
use super::*;

// Ids of types and constants.
const INT: u32 = 1;
const POINTER: u32 = 2;
const STRUCT: u32 = 3;
const TO_STRUCT: u32 = 4;
const TO_POINTER: u32 = 5;
const ZERO: u32 = 6;
const ONE: u32 = 7;
const TWO: u32 = 8;
const SIZE: u32 = 9;
// The kernel is `k(struct { int; int *; int *; } VIEW, int *DATA, int INDEX)`.
const VIEW: u32 = 11;
const DATA: u32 = 12;
const INDEX: u32 = 13;
/// `int helper(int *p) { return *p; }`
const HELPER: u32 = 14;

fn kernel(body: &[&[u32]]) -> Vec<u8> {
    let start: &[&[u32]] = &[
        &[ENTRY_POINT, 6, 10, u32::from(b'k')],
        &[DECORATE, VIEW, 38, 2],
        &[TYPE_INT, INT, 32, 0],
        &[TYPE_POINTER, POINTER, 5, INT],
        &[TYPE_STRUCT, STRUCT, INT, POINTER, POINTER],
        &[TYPE_POINTER, TO_STRUCT, 7, STRUCT],
        &[TYPE_POINTER, TO_POINTER, 7, POINTER],
        &[CONSTANT_NULL, INT, ZERO],
        &[CONSTANT, INT, ONE, 1],
        &[CONSTANT, INT, TWO, 2],
        &[CONSTANT, INT, SIZE, 24],
        &[FUNCTION, INT, HELPER, 0, 0],
        &[FUNCTION_PARAMETER, POINTER, 15],
        &[LOAD, INT, 16, 15],
        &[RETURN_VALUE, 16],
        &[FUNCTION_END],
        &[FUNCTION, 0, 10, 0, 0],
        &[FUNCTION_PARAMETER, TO_STRUCT, VIEW],
        &[FUNCTION_PARAMETER, POINTER, DATA],
        &[FUNCTION_PARAMETER, INT, INDEX],
    ];
    let mut words = vec![MAGIC, 0x1_0000, 0, 100, 0];
    for instruction in [start, body, &[&[FUNCTION_END]]].concat() {
        words.push((instruction.len() as u32) << 16 | instruction[0]);
        words.extend(&instruction[1..]);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// For the two pointers of `VIEW`, and for `DATA`.
fn follows(body: &[&[u32]]) -> [Follows; 3] {
    let followed = Followed::analyse(&kernel(body), "k").unwrap();
    [(0, 8), (0, 16), (1, 0)].map(|(argument, offset)| followed.of(argument, offset))
}

const THROUGH_A_COPY: &[&[u32]] = &[
    &[VARIABLE, TO_STRUCT, 20, 7],
    &[COPY_MEMORY_SIZED, 20, VIEW, SIZE],
    &[IN_BOUNDS_PTR_ACCESS_CHAIN, TO_POINTER, 21, 20, ZERO, TWO],
    &[LOAD, POINTER, 22, 21],
    &[PTR_ACCESS_CHAIN, POINTER, 23, 22, INDEX],
    &[FUNCTION_CALL, INT, 24, HELPER, 23],
];

#[test]
fn a_member_is_traced_through_a_local_copy_and_a_call() {
    use Follows::*;
    assert_eq!(follows(THROUGH_A_COPY), [Never, Yes, Never]);
}

#[test]
fn a_pointer_that_is_only_stored_is_not_followed() {
    use Follows::*;
    let body: &[&[u32]] = &[
        &[ACCESS_CHAIN, TO_POINTER, 20, VIEW, ONE],
        &[LOAD, POINTER, 21, 20],
        &[STORE, DATA, 21],
    ];
    assert_eq!(follows(body), [Never, Never, Yes]);
}

#[test]
fn a_loop_over_the_members_ends_and_blurs_them() {
    let body: &[&[u32]] = &[
        &[BITCAST, TO_POINTER, 20, VIEW],
        &[PHI, TO_POINTER, 21, 20, 90, 22, 91],
        &[PTR_ACCESS_CHAIN, TO_POINTER, 22, 21, SIZE],
        &[LOAD, POINTER, 23, 22],
        &[LOAD, INT, 24, 23],
    ];
    assert_eq!(
        follows(body),
        [Follows::Perhaps, Follows::Perhaps, Follows::Never]
    );
}

#[test]
fn no_damage_to_a_module_panics() {
    let sound = kernel(THROUGH_A_COPY);
    assert!(Followed::analyse(&sound, "other").is_none());
    for at in 0..sound.len() {
        Followed::analyse(&sound[..at], "k");
        for byte in [0, 1, 0x80, 0xff] {
            let mut damaged = sound.clone();
            damaged[at] = byte;
            Followed::analyse(&damaged, "k");
        }
    }
}
