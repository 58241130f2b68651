//! The words that the formats are made of. Changing a list changes the rows of every seed.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use crate::buffers::Snippet;

pub type Words = LazyLock<Vec<Snippet>>;

pub fn listed(words: &str) -> Vec<Snippet> {
    words.split(", ").map(Snippet::new).collect()
}

pub static GIVEN_NAMES: Words = Words::new(|| {
    listed(
        "Aisha, Alex, Amara, Ana, Anders, Arjun, Carlos, Chen, Chloe, Daniel, David, Diego, Elena, Emma, Fatima, \
         Felix, Grace, Hana, Hugo, Ines, Ivan, James, Jonas, Julia, Kenji, Kofi, Laura, Leila, Liam, Lucas, Maria, \
         Mateo, Maya, Mei, Nadia, Nina, Noah, Olivia, Omar, Pedro, Priya, Ravi, Sam, Sara, Sofia, Tariq, Yuki, Zoe",
    )
});

pub static FAMILY_NAMES: Words = Words::new(|| {
    listed(
        "Ahmed, Ali, Andersson, Brown, Chen, Cohen, Costa, Davis, Dubois, Fischer, Garcia, Gupta, Hansen, Hassan, \
         Ivanov, Jansen, Johnson, Jones, Khan, Kim, Kowalski, Kumar, Lee, Lopez, Martin, Mensah, Meyer, Miller, \
         Murphy, Nguyen, Novak, Okafor, Park, Patel, Rossi, Santos, Sato, Schmidt, Silva, Singh, Smith, Tanaka, \
         Taylor, Wang, Williams, Wilson, Yilmaz, Zhang",
    )
});

pub static CITIES: Words = Words::new(|| {
    listed(
        "Amsterdam, Athens, Auckland, Austin, Bangkok, Barcelona, Bengaluru, Berlin, Boston, Buenos Aires, Cairo, \
         Cape Town, Chicago, Copenhagen, Delhi, Denver, Dubai, Dublin, Helsinki, Istanbul, Jakarta, Lagos, Lima, \
         Lisbon, London, Los Angeles, Madrid, Melbourne, Mexico City, Milan, Mumbai, Munich, Nairobi, New York, \
         Osaka, Oslo, Paris, Prague, San Francisco, Santiago, Seattle, Seoul, Singapore, Stockholm, Sydney, Tokyo, \
         Toronto, Vienna, Warsaw, Zurich",
    )
});

pub static COUNTRIES: Words = Words::new(|| {
    listed(
        "Argentina, Australia, Austria, Belgium, Brazil, Canada, Chile, China, Denmark, Egypt, Finland, France, \
         Germany, Greece, India, Indonesia, Ireland, Italy, Japan, Kenya, Mexico, Netherlands, New Zealand, \
         Nigeria, Norway, Poland, Portugal, Singapore, South Africa, South Korea, Spain, Sweden, Switzerland, \
         Thailand, United Kingdom, United States",
    )
});

pub static COUNTRY_CODES: Words = Words::new(|| {
    listed(
        "AR, AU, AT, BE, BR, CA, CL, CN, DK, EG, FI, FR, DE, GR, IN, ID, IE, IT, JP, KE, MX, NL, NZ, NG, NO, PL, \
         PT, SG, ZA, KR, ES, SE, CH, TH, GB, US",
    )
});

pub static DOMAINS: Words = Words::new(|| listed("example.com, example.net, example.org"));

pub static SECTIONS: Words =
    Words::new(|| listed("account, blog, catalog, docs, help, news, offers, products, reviews, search"));

pub static DETERMINERS: Words = Words::new(|| listed("the, this, that, every, another, one, our, their"));

pub static ADJECTIVES: Words = Words::new(|| {
    listed(
        "automatic, busy, central, daily, external, faulty, final, idle, local, main, mobile, nearby, new, \
         overdue, pending, quiet, regional, remote, shared, slow, spare, updated, urgent, weekly",
    )
});

pub static NOUNS: Words = Words::new(|| {
    listed(
        "account, alert, batch, booking, client, customer, delivery, device, driver, gateway, invoice, job, \
         message, meter, order, parcel, partner, payment, pipeline, report, request, route, schedule, sensor, \
         server, service, shipment, store, supplier, team, ticket, warehouse",
    )
});

pub static VERBS: Words = Words::new(|| {
    listed(
        "accepted, approved, blocked, cancelled, changed, checked, confirmed, delayed, flagged, followed, \
         missed, reached, received, rejected, replaced, reported, restored, skipped, tracked, verified",
    )
});

pub static OCCASIONS: Words = Words::new(|| {
    listed(
        "after a short delay, again, ahead of schedule, as expected, at the last minute, before the deadline, \
         during the night, earlier today, on the second attempt, over the weekend, twice, without any errors",
    )
});

/// A brand is one of these and one of [`BRAND_ENDS`].
pub static BRAND_STARTS: Words = Words::new(|| {
    listed(
        "Alder, Amber, Ash, Bay, Birch, Blue, Bright, Cedar, Clear, Copper, Crest, Dawn, East, Elm, Ever, Fair, \
         Fern, Fox, Glen, Gold, Green, Harbor, Hazel, High, Iron, Lake, Lark, Maple, Moss, North, Oak, Pine, Red, \
         River, Silver, Stone, Sun, True, West, Willow",
    )
});

pub static BRAND_ENDS: Words = Words::new(|| {
    listed(
        "bank, bridge, brook, cliff, craft, dale, field, ford, forge, gate, grove, haven, hill, leaf, line, mark, \
         mont, peak, point, ridge, side, vale, view, wick, wood",
    )
});

pub static TRADES: Words = Words::new(|| {
    listed(
        "Analytics, Brands, Commerce, Components, Consulting, Design, Devices, Digital, Electronics, Energy, \
         Engineering, Foods, Goods, Group, Holdings, Industries, Labs, Logistics, Manufacturing, Media, Partners, \
         Retail, Services, Solutions, Studio, Supply, Systems, Technologies, Trading, Works",
    )
});

pub static PRODUCT_LINES: Words = Words::new(|| {
    listed(
        "Active, Classic, Comfort, Compact, Deluxe, Eco, Essential, Everyday, Heritage, Lite, Mini, Modern, Nordic, \
         Original, Premium, Prime, Pro, Select, Signature, Slim, Sport, Studio, Travel, Urban",
    )
});

pub static PRODUCTS: Words = Words::new(|| {
    listed(
        "Air Purifier, Alarm Clock, Backpack, Baking Dish, Bath Towel, Beanie, Belt, Bike Helmet, Bike Light, \
         Blanket, Blender, Bookshelf, Camping Stove, Candle, Chef Knife, Coffee Grinder, Coffee Maker, Cooler, \
         Cushion, Cutting Board, Desk Lamp, Doormat, Drill, Duffel Bag, Dumbbells, Duvet, Earbuds, Fan, \
         Fitness Tracker, Flashlight, Fleece, Fountain Pen, Frying Pan, Garden Hose, Gloves, Hair Dryer, Hammock, \
         Headphones, Hiking Boots, Hoodie, Jeans, Kettle, Keyboard, Laptop Stand, Lunch Box, Microphone, Mirror, \
         Monitor, Mouse, Mug, Notebook, Office Chair, Phone Case, Pillow, Planter, Power Bank, Rain Jacket, Razor, \
         Router, Rug, Running Shoes, Saucepan, Scarf, Sleeping Bag, Sneakers, Socks, Speaker, Suitcase, Sunglasses, \
         T-Shirt, Teapot, Tent, Toaster, Toolbox, Toothbrush, Tripod, Umbrella, Vacuum Cleaner, Wallet, Watch, \
         Water Bottle, Webcam, Yoga Mat",
    )
});

/// What stands before the version, the versions, and what follows.
pub const BROWSERS: &[(&str, RangeInclusive<u64>, &str)] = &[
    (
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/",
        126..=141,
        ".0.0.0 Safari/537.36",
    ),
    (
        "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/",
        126..=141,
        ".0.0.0 Safari/537.36",
    ),
    (
        "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/",
        126..=141,
        ".0.0.0 Mobile Safari/537.36",
    ),
    (
        "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.",
        0..=6,
        " Mobile/15E148 Safari/604.1",
    ),
    (
        "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.",
        0..=6,
        " Safari/605.1.15",
    ),
    ("Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.", 0..=4, ""),
];
