//! The named kinds of text, such as e-mail addresses and cities.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Uuid,
    Ipv4,
    Ipv6,
    Mac,
    Email,
    Name,
    City,
    Country,
    Url,
    UserAgent,
    Sentence,
    FirstName,
    LastName,
    Phone,
    Company,
    Product,
    Street,
    PostalCode,
    CountryCode,
}

impl Format {
    /// No value of any format is longer.
    pub const MAX_BYTES: usize = 200;
    pub const NAMED: [(&str, Format); 19] = [
        ("uuid", Format::Uuid),
        ("ipv4", Format::Ipv4),
        ("ipv6", Format::Ipv6),
        ("mac", Format::Mac),
        ("email", Format::Email),
        ("name", Format::Name),
        ("city", Format::City),
        ("country", Format::Country),
        ("url", Format::Url),
        ("user_agent", Format::UserAgent),
        ("sentence", Format::Sentence),
        ("first_name", Format::FirstName),
        ("last_name", Format::LastName),
        ("phone", Format::Phone),
        ("company", Format::Company),
        ("product", Format::Product),
        ("street", Format::Street),
        ("postal_code", Format::PostalCode),
        ("country_code", Format::CountryCode),
    ];

    /// What stands for it in a column of so many characters.
    pub fn within(self, max_chars: usize) -> Format {
        if self == Format::Country && max_chars <= 3 { Format::CountryCode } else { self }
    }

    /// Whether it tells something of a person, place or product, and so takes `of`.
    pub fn describes_subject(self) -> bool {
        use Format::*;
        !matches!(self, Uuid | Ipv4 | Ipv6 | Mac | Url | UserAgent | Sentence)
    }

    /// How many unique values it has, and how many characters the longest takes. `None` if it cannot be unique.
    pub fn unique_values(self) -> Option<(u64, usize)> {
        let numbered = 10_u64.pow(12);
        let (count, width) = match self {
            Format::Uuid => (1 << 62, 0),
            Format::Ipv4 => (222 * 256 * 256 * 254, 0),
            Format::Ipv6 => (u64::MAX, 0),
            Format::Mac => (1 << 47, 0),
            Format::Email => (numbered, 50),
            Format::Url | Format::Product => (numbered, 60),
            Format::Phone => (100_000_000, 0),
            Format::Name => (100_000, 25),
            Format::Company => (30_000, 40),
            Format::City => (80, 15),
            Format::Country => (20, 15),
            Format::CountryCode => (20, 0),
            _ => return None,
        };
        Some((count, width.max(self.min_width())))
    }

    /// How many characters a column needs for it. Names and prose may be cut short, but not ids and addresses.
    pub(crate) fn min_width(self) -> usize {
        match self {
            Format::Uuid => 36,
            Format::Ipv4 => 15,
            Format::Ipv6 => 39,
            Format::Mac | Format::Phone => 17,
            Format::PostalCode => 9,
            Format::CountryCode => 2,
            _ => 1,
        }
    }
}
