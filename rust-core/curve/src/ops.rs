//! Macros that spell out the operator traits which `ff` and `group` ask for.

/// Implements an operator and its assigning form, by value and by reference, from one expression.
macro_rules! operator {
    ([$($generics:tt)*] $left:ty, $right:ty, $Op:ident::$op:ident, $Assign:ident::$assign:ident,
     |$a:ident, $b:ident| $body:expr) => {
        impl<$($generics)*> core::ops::$Op<&$right> for &$left {
            type Output = $left;
            #[inline]
            fn $op(self, $b: &$right) -> $left {
                let $a = self;
                $body
            }
        }
        impl<$($generics)*> core::ops::$Op<&$right> for $left {
            type Output = $left;
            #[inline]
            fn $op(self, other: &$right) -> $left {
                core::ops::$Op::$op(&self, other)
            }
        }
        impl<$($generics)*> core::ops::$Op<$right> for &$left {
            type Output = $left;
            #[inline]
            fn $op(self, other: $right) -> $left {
                core::ops::$Op::$op(self, &other)
            }
        }
        impl<$($generics)*> core::ops::$Op<$right> for $left {
            type Output = $left;
            #[inline]
            fn $op(self, other: $right) -> $left {
                core::ops::$Op::$op(&self, &other)
            }
        }
        impl<$($generics)*> core::ops::$Assign<&$right> for $left {
            #[inline]
            fn $assign(&mut self, other: &$right) {
                *self = core::ops::$Op::$op(&*self, other);
            }
        }
        impl<$($generics)*> core::ops::$Assign<$right> for $left {
            #[inline]
            fn $assign(&mut self, other: $right) {
                *self = core::ops::$Op::$op(&*self, &other);
            }
        }
    };
}

/// Implements `Sum` or `Product`, over values and over references.
macro_rules! fold {
    ([$($generics:tt)*] $type:ty, $Fold:ident::$fold:ident, $start:expr, $op:tt) => {
        impl<Item: core::borrow::Borrow<$type>, $($generics)*> core::iter::$Fold<Item> for $type {
            fn $fold<I: Iterator<Item = Item>>(items: I) -> Self {
                items.fold($start, |total: Self, item| total $op item.borrow())
            }
        }
    };
}

/// Implements `==` by `ct_eq`, and wiping by overwriting with the default.
macro_rules! comparable_and_wipeable {
    ([$($generics:tt)*] $type:ty, $default:expr) => {
        impl<$($generics)*> PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                subtle::ConstantTimeEq::ct_eq(self, other).into()
            }
        }
        impl<$($generics)*> Eq for $type {}
        impl<$($generics)*> Default for $type {
            fn default() -> Self {
                $default
            }
        }
        impl<$($generics)*> zeroize::Zeroize for $type {
            #[inline(never)]
            fn zeroize(&mut self) {
                *self = Self::default();
                zeroize::optimization_barrier(self);
            }
        }
    };
}

pub(crate) use {comparable_and_wipeable, fold, operator};
