//! Min-max scaling of real values.

#[derive(Clone, Copy)]
pub(super) struct ValueRange {
    min: f64,
    max: f64,
}

impl ValueRange {
    pub fn from_values(values: impl IntoIterator<Item = f64>) -> Self {
        values.into_iter().fold(Self { min: f64::MAX, max: f64::MIN }, Self::include)
    }

    pub fn include(self, value: f64) -> Self {
        Self { min: self.min.min(value), max: self.max.max(value) }
    }

    pub fn half_width(self) -> f64 {
        self.max.midpoint(-self.min).max(f64::MIN_POSITIVE)
    }

    pub fn normalize(self, value: f64) -> f64 {
        (value - self.min.midpoint(self.max)) / self.half_width()
    }

    pub fn denormalize(self, value: f64) -> f64 {
        (self.min.midpoint(self.max) + self.half_width() * value).clamp(self.min, self.max)
    }
}
