use super::testing::*;
use super::*;

#[test]
fn smoke() {
    let mut network = Network::found(
        2,
        &[Role::Holder, Role::Holder, Role::Holder, Role::Writer],
        &crate::keys::Scheme::DEFAULTS,
    );
    assert!((0..4).all(|device| network.at(device).epoch().number() == 1));
    assert_eq!(
        network.change(1, Change::Refresh),
        Some(Ok(Outcome::Changed))
    );
    let change = Change::Reshare {
        add: vec![member(4, Role::Holder)],
        remove: vec![id(2)],
        threshold: None,
    };
    assert_eq!(network.change(1, change), Some(Ok(Outcome::Changed)));
    assert!((0..5).all(|device| network.at(device).epoch().number() == 3));
    assert_eq!(group(2, 3).len(), 3);
}
