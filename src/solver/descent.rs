//! Block coordinate descent along a path of lambdas.
//!
//! Each lambda starts from a line through the last two solutions. Passes go over the *active* units
//! alone. Then the other units are checked, those that the strong rule picks first. One measure
//! serves passes and checks: a fit has converged when no unit would move by over the tolerance.

use rayon::prelude::*;

use super::anderson::{Anderson, Point, carry_on};
use super::{Loss, Regression};
use crate::control::Control;
use crate::error::Result;
use crate::penalty::Penalty;

/// The critical lambda of an active unit. It fails every comparison.
const ACTIVE: f64 = f64::NAN;
/// A loss that is not quadratic gets new weights after so many passes.
const STALE: usize = 24;
/// Such a loss can be flat, and a longer leap there magnifies the rounding in its state.
const LONG_LEAP: f64 = 1.0;

/// The non-zero coefficients, for the columns as they were given.
#[derive(Default)]
pub struct Solution {
    pub columns: Vec<u32>,
    pub coefficients: Vec<f64>,
    pub df: f64,
    /// How far the unpenalized fit has moved from the null model's, in its basis.
    pub coordinates: Vec<f64>,
}

/// A solution that the path has passed.
struct Earlier {
    lambda: f64,
    active: Vec<u32>,
    point: Point,
}

pub struct Solver<L, P> {
    pub loss: L,
    pub penalty: P,
    /// The least lambda at which every unit is 0.
    pub largest: f64,
    lambda: f64,
    parameters: Vec<f64>,
    /// In increasing order. All other units are 0.
    active: Vec<u32>,
    /// Each unit's critical lambda when it was last checked.
    critical: Vec<f64>,
    earlier: Option<Earlier>,
    /// Room for one unit's scores.
    scores: Vec<f64>,
    /// The units that the penalty knows the loss's present curvature for, and its damping.
    bent: Vec<bool>,
    damping: f64,
}

impl<L: Loss, P: Penalty> Solver<L, P> {
    pub fn new(loss: L, penalty: P) -> Self {
        let units = penalty.units();
        let widths = (0..units).map(|unit| penalty.columns(unit).len());
        let mut solver = Self {
            parameters: vec![0.0; widths.clone().sum()],
            scores: vec![0.0; widths.max().unwrap_or(0)],
            critical: vec![0.0; units],
            bent: vec![L::QUADRATIC; units],
            damping: 1.0,
            active: Vec::new(),
            earlier: None,
            largest: 0.0,
            lambda: 0.0,
            loss,
            penalty,
        };
        solver.measure(|_| true);
        solver.largest = solver.critical.iter().copied().fold(0.0, f64::max);
        solver.lambda = solver.largest;
        solver
    }

    /// Moves to `lambda`. Returns whether it converged within so many passes.
    pub fn fit(
        &mut self,
        lambda: f64,
        tolerance: f64,
        mut passes: usize,
        control: &Control,
    ) -> Result<bool> {
        if lambda >= self.largest && self.lambda >= self.largest {
            return Ok(true);
        }
        let strong = lambda - (self.lambda - lambda).abs();
        self.extrapolate(lambda);
        self.reweigh(1.0);
        if !self.penalty.is_convex() {
            // Else a unit could enter only because its active twin has not yet moved, and stay.
            self.pass();
        }
        self.admit(|critical| critical >= strong);
        let converged = loop {
            if !self.descend(tolerance, &mut passes, control)? {
                break false;
            }
            if self.admit(|critical| critical >= strong) <= tolerance
                && self.admit(|critical| critical < strong) <= tolerance
            {
                break true;
            }
        };
        self.retire_zeros();
        Ok(converged)
    }

    /// The penalty's own parameters, for every column.
    pub fn parameters(&self) -> &[f64] {
        &self.parameters
    }

    pub fn solution(&mut self) -> Solution
    where
        L: Regression,
    {
        let (mut solution, mut constant) = (Solution::default(), 0.0);
        for &unit in &self.active {
            let columns = self.penalty.columns(unit as usize);
            let coefficients = &mut self.scores[..columns.len()];
            coefficients.copy_from_slice(&self.parameters[columns.clone()]);
            solution.df += self.penalty.df(unit as usize, coefficients, L::BOUND);
            self.penalty.to_coefficients(unit as usize, coefficients);
            let moments = &self.loss.scaled().moments[columns.clone()];
            constant +=
                coefficients.iter().zip(moments).map(|(b, m)| b * m.factor * m.mean).sum::<f64>();
            self.penalty.shorten(unit as usize, coefficients);
            for ((column, b), m) in
                columns.zip(&*coefficients).zip(moments).filter(|((_, b), _)| **b != 0.0)
            {
                solution.columns.push(column as u32);
                solution.coefficients.push(b * m.factor);
                constant -= b * m.factor * m.mean;
            }
        }
        let (basis, coordinates) = self.loss.unpenalized();
        solution.coordinates = coordinates.to_vec();
        solution.coordinates[0] += constant / basis.col(0).norm_max();
        solution
    }

    /// Takes the line through the last two solutions on to `lambda`, if that lowers the objective.
    fn extrapolate(&mut self, lambda: f64) {
        let here =
            Earlier { lambda: self.lambda, active: self.active.clone(), point: self.point() };
        self.lambda = lambda;
        let plain = self.objective();
        let Some(before) = self.earlier.take() else { return self.earlier = Some(here) };
        let reach = (lambda - here.lambda) / (here.lambda - before.lambda);
        if reach > 0.0 && reach < 4.0 {
            let mut ahead = here.point.clone();
            ahead.parameters.iter_mut().for_each(|x| *x *= 1.0 + reach);
            carry_on(&mut ahead.state, &before.point.state, reach);
            self.restore(&ahead);
            let mut old = before.point.parameters.as_slice();
            for unit in before.active.iter().map(|&unit| unit as usize) {
                let columns = self.penalty.columns(unit);
                let old = old.split_off(..columns.len()).expect("one for each column");
                if self.critical[unit].is_nan() {
                    self.parameters[columns].iter_mut().zip(old).for_each(|(x, y)| *x -= reach * y);
                } else {
                    // The line would carry this unit through 0, where it stays.
                    let back = &mut self.scores[..columns.len()];
                    back.iter_mut().zip(old).for_each(|(x, y)| *x = reach * y);
                    self.penalty.to_coefficients(unit, back);
                    self.loss.step(columns.start, back);
                }
            }
            self.loss.refit();
            self.keep_if_under(plain, &here.point);
        }
        self.earlier = Some(here);
    }

    /// Passes over the active units until none moves by over the tolerance, or `passes` are spent.
    fn descend(&mut self, tolerance: f64, passes: &mut usize, control: &Control) -> Result<bool> {
        let (mut anderson, most) = (Anderson::default(), *passes);
        while let Some(left) = passes.checked_sub(1) {
            *passes = left;
            if !L::QUADRATIC && (most - left) % STALE == 0 {
                self.anchor();
                self.reweigh(self.damping.sqrt());
                anderson = Anderson::default();
            }
            control.advance(0)?;
            let start = self.active_parameters();
            if self.pass() <= tolerance {
                return Ok(true);
            }
            anderson.push(start, self.point());
            self.accelerate(&anderson);
        }
        Ok(false)
    }

    /// Moves on from the latest pass, if that lowers the objective.
    fn accelerate(&mut self, anderson: &Anderson) {
        let Some(proposal) = anderson.propose() else { return };
        let mut lowest = self.objective();
        self.leap(&proposal, anderson.latest());
        if self.keep_if_under(lowest, anderson.latest()).is_some() {
            return;
        }
        // Anderson's mean heads for saddles too. Away from one, the passes drift.
        let mut best = anderson.latest().clone();
        for reach in [0.5, 1.0, 2.0, 4.0, 8.0, 16.0] {
            let further = anderson.onward(reach);
            self.leap(&further, &best);
            let Some(lower) = self.keep_if_under(lowest, &best) else { break };
            (lowest, best) = (lower, further);
        }
    }

    fn leap(&mut self, to: &Point, from: &Point) {
        self.restore(to);
        let mut moves = to.state.iter().zip(&from.state);
        if !L::QUADRATIC && moves.any(|(new, old)| (new - old).abs() > LONG_LEAP) {
            self.anchor();
        }
    }

    /// Brings the loss's state back to what the parameters give.
    fn anchor(&mut self) {
        let mut all = Vec::new();
        for unit in self.active.iter().map(|&unit| unit as usize) {
            let columns = self.penalty.columns(unit);
            let coefficients = &mut self.scores[..columns.len()];
            coefficients.copy_from_slice(&self.parameters[columns.clone()]);
            self.penalty.to_coefficients(unit, coefficients);
            all.extend(columns.zip(coefficients.iter().copied()).filter(|&(_, b)| b != 0.0));
        }
        self.loss.anchor(&all);
    }

    fn pass(&mut self) -> f64 {
        self.sweep(&self.active.clone())
    }

    /// Updates these active units. Returns the largest move.
    fn sweep(&mut self, units: &[u32]) -> f64 {
        let start = (!L::QUADRATIC).then(|| (self.objective(), self.point()));
        let moves = units.iter().map(|&unit| self.update(unit));
        let largest = moves.fold(0.0, f64::max).max(self.loss.refit());
        let Some((objective, start)) = start else { return largest };
        // The quadratic can overshoot the loss. Then the step is halved, and later ones are shorter.
        let mut halvings = 0;
        while halvings < 40 && !self.is_under(objective + 1e-12 * objective.abs()) {
            let mut point = self.point();
            carry_on(&mut point.parameters, &start.parameters, -0.5);
            carry_on(&mut point.state, &start.state, -0.5);
            self.restore(&point);
            halvings += 1;
        }
        if halvings > 0 {
            self.reweigh(1.5 * self.damping);
        }
        largest
    }

    fn is_under(&mut self, objective: f64) -> bool {
        self.objective() <= objective
    }

    fn reweigh(&mut self, damping: f64) {
        if !L::QUADRATIC {
            self.damping = damping;
            self.loss.reweigh(damping);
            self.bent.fill(false);
        }
    }

    /// Checks the units whose last critical lambda is `chosen`, and lets in those that should move,
    /// the strongest first. Returns the largest move.
    fn admit(&mut self, chosen: impl Fn(f64) -> bool) -> f64 {
        let mut entering = self.measure(chosen);
        entering.retain(|&unit| self.critical[unit as usize] > self.lambda);
        if entering.is_empty() {
            return 0.0;
        }
        entering.sort_by(|&a, &b| self.critical[b as usize].total_cmp(&self.critical[a as usize]));
        for &unit in &entering {
            self.critical[unit as usize] = ACTIVE;
        }
        self.active.extend(&entering);
        self.active.sort_unstable();
        self.sweep(&entering)
    }

    /// Renews the critical lambdas that are `chosen`, in parallel. Returns their units.
    fn measure(&mut self, chosen: impl Fn(f64) -> bool) -> Vec<u32> {
        let all = (0..).zip(&self.critical);
        let units: Vec<u32> = all.filter(|&(_, &c)| chosen(c)).map(|(unit, _)| unit).collect();
        let room = || vec![0.0; self.scores.len()];
        let found = units.par_iter().with_min_len(32).map_init(room, |scores, &unit| {
            let columns = self.penalty.columns(unit as usize);
            let scores = &mut scores[..columns.len()];
            self.loss.scores(columns.start, scores);
            self.penalty.critical(unit as usize, scores)
        });
        for (&unit, critical) in units.iter().zip(found.collect::<Vec<_>>()) {
            self.critical[unit as usize] = critical;
        }
        units
    }

    #[inline]
    fn update(&mut self, unit: u32) -> f64 {
        let columns = self.penalty.columns(unit as usize);
        if !L::QUADRATIC
            && !std::mem::replace(&mut self.bent[unit as usize], true)
            && let Some(local) = self.loss.local(columns.clone())
        {
            self.penalty.bend(unit as usize, &local);
        }
        let scores = &mut self.scores[..columns.len()];
        self.loss.scores(columns.start, scores);
        let moved =
            self.penalty.update(unit as usize, &mut self.parameters[columns.clone()], scores);
        self.loss.step(columns.start, scores);
        moved
    }

    fn retire_zeros(&mut self) {
        self.objective();
        self.active.retain(|&unit| {
            let moved =
                self.parameters[self.penalty.columns(unit as usize)].iter().any(|&x| x != 0.0);
            self.critical[unit as usize] = if moved { ACTIVE } else { self.lambda };
            moved
        });
    }

    /// Also brings the penalty to the current point.
    fn objective(&mut self) -> f64 {
        self.loss.value() + self.penalty.visit(self.lambda, &self.active, &self.parameters)
    }

    /// Returns the new objective, unless it went back.
    fn keep_if_under(&mut self, objective: f64, otherwise: &Point) -> Option<f64> {
        // Near the optimum the gain of a good move is lost in rounding.
        let new = Some(self.objective()).filter(|new| *new <= objective + 1e-14 * objective.abs());
        if new.is_none() {
            self.restore(otherwise);
            self.objective();
        }
        new
    }

    fn active_parameters(&self) -> Vec<f64> {
        let mut parameters = Vec::with_capacity(self.active.len());
        for &unit in &self.active {
            parameters.extend(&self.parameters[self.penalty.columns(unit as usize)]);
        }
        parameters
    }

    fn point(&mut self) -> Point {
        Point { parameters: self.active_parameters(), state: self.loss.state().to_vec() }
    }

    fn restore(&mut self, point: &Point) {
        let mut rest = point.parameters.as_slice();
        for &unit in &self.active {
            let own = &mut self.parameters[self.penalty.columns(unit as usize)];
            own.copy_from_slice(rest.split_off(..own.len()).expect("one for each column"));
        }
        self.loss.state().copy_from_slice(&point.state);
        self.loss.restored();
    }
}
