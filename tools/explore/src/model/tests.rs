use super::*;

/// B exports an object as 1, with the handle 2, which A opens as 3.
fn shared(kind: ObjectKind) -> Vec<Step> {
    vec![
        Step::Create {
            process: Process::B,
            kind,
            extent: SizeClass::Small,
            new: Name(1),
        },
        Step::Get {
            of: Name(1),
            new: Name(2),
        },
        Step::Open {
            process: Process::A,
            of: Name(2),
            new: Name(3),
        },
        Step::Put { of: Name(2) },
    ]
}

#[test]
fn only_the_reference_lets_the_exporter_go_first_and_never_for_usm() {
    for last in [
        Step::Release { of: Name(1) },
        Step::Kill {
            process: Process::B,
        },
    ] {
        let valid = |kind, reference| {
            plan_all(
                &Scope::everything(reference),
                &[shared(kind), vec![last]].concat(),
            )
            .is_ok()
        };
        assert!(valid(ObjectKind::PhysMem, true) && valid(ObjectKind::Event, true));
        assert!(!valid(ObjectKind::PhysMem, false) && !valid(ObjectKind::Event, false));
        assert!(!valid(ObjectKind::Usm, true) && !valid(ObjectKind::Usm, false));
    }
}

#[test]
fn a_write_on_one_side_is_expected_on_the_other() {
    let scope = Scope::everything(false);
    let mut model = Model::new(&scope);
    shared(ObjectKind::Usm)
        .into_iter()
        .for_each(|step| assert!(model.take(step).is_some()));
    let check = Step::Check { of: Name(1) };
    assert!(
        model.plan(check).is_none(),
        "nothing is promised about new memory"
    );

    model
        .take(Step::Write(KernelFill {
            memory: Name(3),
            seed: 7,
        }))
        .unwrap();

    assert_eq!(model.plan(check).unwrap().data, Some(7));
    assert!(
        model
            .plan(Step::Open {
                process: Process::C,
                of: Name(2),
                new: Name(4)
            })
            .is_none()
    );
}
