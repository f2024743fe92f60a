//! A wallet that shares nothing with the product: it follows each single point, and points simply
//! vanish when their time comes.

#[derive(Default)]
pub struct Model {
    pub today: i64,
    /// The day on which each credit expires, and whether it has been revoked.
    credits: Vec<(Option<i64>, bool)>,
    /// For each point: the credit that it came from.
    held: Vec<usize>,
    lapsed: Vec<usize>,
    pub debt: i64,
    /// By order.
    pub spent: Vec<Vec<usize>>,
    /// By credit.
    pub not_clawed_back: Vec<i64>,
}

impl Model {
    pub fn balance(&self) -> i64 {
        self.held.len() as i64
    }

    fn receive(&mut self, credit: usize) {
        match self.credits[credit] {
            _ if self.debt > 0 => self.debt -= 1,
            (_, true) => {}
            (Some(expiry), _) if expiry <= self.today => self.lapsed.push(credit),
            _ => self.held.push(credit),
        }
    }

    fn next_to_spend(&mut self) -> Option<usize> {
        let order = |&credit: &usize| (self.credits[credit].0.unwrap_or(i64::MAX), credit);
        let credit = self.held.iter().copied().min_by_key(order)?;
        remove(&mut self.held, credit).then_some(credit)
    }

    /// Returns the number of the credit.
    pub fn earn(&mut self, amount: i64, days: Option<i64>) -> usize {
        self.credits.push((days.map(|days| self.today + days), false));
        self.not_clawed_back.push(amount);
        (0..amount).for_each(|_| self.receive(self.credits.len() - 1));
        self.credits.len() - 1
    }

    /// Returns the number of the order.
    pub fn spend(&mut self, amount: i64) -> Option<usize> {
        let points = self.withdraw(amount)?;
        self.spent.push(points);
        Some(self.spent.len() - 1)
    }

    pub fn withdraw(&mut self, amount: i64) -> Option<Vec<usize>> {
        (amount <= self.balance()).then(|| (0..amount).flat_map(|_| self.next_to_spend()).collect())
    }

    /// Undoes a withdrawal by staff. A point that could not be spent now stays gone.
    pub fn put_back(&mut self, points: Vec<usize>) {
        for credit in points {
            let (expiry, is_revoked) = self.credits[credit];
            if !is_revoked && expiry.is_none_or(|expiry| expiry > self.today) {
                self.receive(credit);
            }
        }
    }

    pub fn refund(&mut self, order: usize, amount: i64) -> bool {
        let allowed = amount <= self.spent[order].len() as i64;
        for _ in (0..amount).filter(|_| allowed) {
            let credit = self.spent[order].pop().unwrap();
            self.receive(credit);
        }
        allowed
    }

    pub fn claw_back(&mut self, credit: usize, amount: i64) -> bool {
        let allowed = amount <= self.not_clawed_back[credit];
        for _ in (0..amount).filter(|_| allowed) {
            self.not_clawed_back[credit] -= 1;
            if !remove(&mut self.held, credit)
                && !remove(&mut self.lapsed, credit)
                && self.next_to_spend().is_none()
            {
                self.debt += 1;
            }
        }
        allowed
    }

    pub fn revoke(&mut self, credit: usize) {
        self.credits[credit].1 = true;
        self.held.retain(|&from| from != credit);
    }

    pub fn wait(&mut self, days: i64) {
        self.today += days;
        let due =
            |credit: &mut usize| self.credits[*credit].0.is_some_and(|expiry| expiry <= self.today);
        self.lapsed.extend(self.held.extract_if(.., due));
    }
}

fn remove(points: &mut Vec<usize>, credit: usize) -> bool {
    points.iter().position(|&from| from == credit).map(|position| points.remove(position)).is_some()
}
