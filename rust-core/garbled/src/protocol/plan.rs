//! Who plays which part, gives which input and gets which output.

use std::rc::Rc;

use borsh::{BorshDeserialize, BorshSerialize};
use quorate_threshold::ensure;
use quorate_threshold::identity::DeviceId;
use quorate_threshold::transcript::{Hash, Transcript};
use zeroize::Zeroizing;

use crate::circuit::{Circuit, Value, bits};
use crate::garbling::{Label, Labels};
use crate::{Code, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    FirstGarbler,
    SecondGarbler,
    Evaluator,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::FirstGarbler, Self::SecondGarbler, Self::Evaluator];
    pub const GARBLERS: [Self; 2] = [Self::FirstGarbler, Self::SecondGarbler];

    /// In order. So for a garbler, the first is the other garbler.
    pub fn others(self) -> [Self; 2] {
        match self {
            Self::FirstGarbler => [Self::SecondGarbler, Self::Evaluator],
            Self::SecondGarbler => [Self::FirstGarbler, Self::Evaluator],
            Self::Evaluator => Self::GARBLERS,
        }
    }

    /// Its place in a set of roles.
    pub fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// Three devices, in the order of their roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Parties(pub [DeviceId; 3]);

impl Parties {
    /// Also checks that the three differ.
    pub fn role_of(&self, device: DeviceId) -> Result<Role> {
        let [first, second, third] = self.0;
        ensure!(
            first != second && second != third && third != first,
            InvalidInput,
            "The parties must be three different devices."
        );
        let role = Role::ALL
            .into_iter()
            .find(|&role| self.device(role) == device);
        role.ok_or_else(|| {
            Code::InvalidInput.because("This device must be one of the three parties.")
        })
    }

    pub fn device(&self, role: Role) -> DeviceId {
        self.0[role as usize]
    }
}

/// Everything public about one computation.
///
/// Each garbler has a list of input wires: the bits of its own inputs, and then its share of each bit
/// of the evaluator's.
pub struct Plan {
    pub circuit: Rc<Circuit>,
    pub hash: Hash,
    /// For each output, a set of [`Role::bit`]s.
    recipients: Vec<u8>,
    /// By role, the places of its bits among all the input bits.
    input_bits: [Vec<usize>; 3],
    /// By role, the slots of the output bits that it gets.
    output_slots: [Vec<u32>; 3],
}

impl Plan {
    pub fn new(circuit: Rc<Circuit>, context: &Hash, owners: &[Role], recipients: Vec<u8>) -> Self {
        let mut input_bits = <[Vec<usize>; 3]>::default();
        let mut places = 0..;
        for (&width, &owner) in circuit.input_widths().iter().zip(owners) {
            input_bits[owner as usize].extend(places.by_ref().take(width as usize));
        }
        let output_slots = Role::ALL.map(|role| {
            let outputs = circuit.output_widths().iter().zip(&recipients);
            let sets = outputs.flat_map(|(&width, set)| std::iter::repeat_n(set, width as usize));
            let slots = circuit.output_slots.iter().zip(sets);
            slots
                .filter_map(|(&slot, set)| (set & role.bit() != 0).then_some(slot))
                .collect()
        });
        let hash = Transcript::new("quorate/garbled/plan")
            .bytes(context)
            .bytes(&circuit.hash())
            .bytes(&owners.iter().map(|&role| role as u8).collect::<Vec<_>>())
            .bytes(&recipients)
            .hash();
        Self {
            circuit,
            hash,
            recipients,
            input_bits,
            output_slots,
        }
    }

    pub fn own_bits(&self, role: Role) -> usize {
        self.input_bits[role as usize].len()
    }

    pub fn input_wires(&self, garbler: Role) -> usize {
        self.own_bits(garbler) + self.own_bits(Role::Evaluator)
    }

    /// Where a garbler's wires lie, when the second's are numbered after the first's.
    pub fn wires_of(&self, garbler: Role) -> std::ops::Range<usize> {
        let first = garbler as usize * self.input_wires(Role::FirstGarbler);
        first..first + self.input_wires(garbler)
    }

    pub fn all_input_wires(&self) -> usize {
        self.wires_of(Role::SecondGarbler).end
    }

    /// From the labels of all input wires to those of the circuit's inputs: shares are joined by a free XOR.
    pub fn join_shares(&self, labels: &[Label]) -> Labels {
        let mut inputs = Zeroizing::new(vec![0; self.circuit.input_bits()]);
        for garbler in Role::GARBLERS {
            let places = [garbler, Role::Evaluator].map(|role| &self.input_bits[role as usize]);
            for (&place, label) in places
                .into_iter()
                .flatten()
                .zip(&labels[self.wires_of(garbler)])
            {
                inputs[place] ^= label;
            }
        }
        inputs
    }

    pub fn output_slots(&self, role: Role) -> &[u32] {
        &self.output_slots[role as usize]
    }

    /// Each output, if it goes to `role`, from the bits of its [`Self::output_slots`].
    pub fn values(&self, role: Role, mut bits: impl Iterator<Item = u8>) -> Vec<Option<Value>> {
        let outputs = self.circuit.output_widths().iter().zip(&self.recipients);
        let value = |(&width, set): (&u32, &u8)| {
            (set & role.bit() != 0).then(|| bits::to_value(&mut bits, width as usize))
        };
        outputs.map(value).collect()
    }
}
