//! Real cities and their countries. Changing a table changes the rows of every seed.

use std::sync::LazyLock;

use zerobus_feeder_schema::Pattern;

use super::choices::Weights;
use super::languages::{LANGUAGES, Language};
use super::pattern::Template;
use crate::buffers::Snippet;

pub struct Country {
    pub code: Snippet,
    pub name: Snippet,
    pub language: &'static Language,
    pub legal_form: Snippet,
    /// The reserved ranges are too small for unique numbers. These begin with 00, as no subscriber's number does.
    pub unique_phone: Template,
}

pub struct City {
    pub name: Snippet,
    pub country: &'static Country,
    pub latitude: f64,
    pub longitude: f64,
    /// How many degrees of longitude are as long here as one of latitude.
    pub longitude_stretch: f64,
    pub postal_code: Template,
    pub phone: Template,
}

pub static COUNTRIES: LazyLock<Vec<Country>> = LazyLock::new(|| {
    let country = |[code, name, language, calling_code, legal_form]: [&str; 5]| Country {
        code: Snippet::new(code),
        name: Snippet::new(name),
        language: LANGUAGES.iter().find(|known| known.name == language).expect("it is listed"),
        legal_form: Snippet::new(legal_form),
        unique_phone: template(&format!("+{calling_code} 00# ### ####")),
    };
    rows(COUNTRY_TABLE).map(country).collect()
});

pub static CITIES: LazyLock<Vec<City>> = LazyLock::new(|| {
    let city = |[name, code, latitude, longitude, postal_code, phone, _]: [&str; 7]| {
        let mut countries = COUNTRIES.iter().zip(rows::<5>(COUNTRY_TABLE));
        let (country, [.., calling_code, _]) =
            countries.find(|(_, row)| row[0] == code).expect("it is listed");
        City {
            name: Snippet::new(name),
            country,
            latitude: number(latitude),
            longitude: number(longitude),
            longitude_stretch: 1.0 / libm::cos(number(latitude).to_radians()),
            postal_code: template(postal_code),
            phone: template(&format!("+{calling_code} {phone}")),
        }
    };
    rows(CITY_TABLE).map(city).collect()
});

/// How often each city is drawn.
pub static POPULATIONS: LazyLock<Weights> =
    LazyLock::new(|| Weights::new(&Vec::from_iter(rows::<7>(CITY_TABLE).map(|[.., weight]| number(weight)))));

fn rows<const N: usize>(table: &str) -> impl Iterator<Item = [&str; N]> {
    table.lines().map(|line| Vec::from_iter(line.split('|')).try_into().expect("every row is complete"))
}

fn number(text: &str) -> f64 {
    text.parse().expect("it is a number")
}

fn template(text: &str) -> Template {
    Template::new(&Pattern::parse("", text).expect("it has no escapes"))
}

/// Code, name, language, calling code, and the usual form of a company.
const COUNTRY_TABLE: &str = "\
US|United States|English|1|Inc.
CA|Canada|English|1|Ltd.
GB|United Kingdom|English|44|Ltd
IE|Ireland|English|353|Ltd
AU|Australia|English|61|Pty Ltd
DE|Germany|German|49|GmbH
AT|Austria|German|43|GmbH
CH|Switzerland|German|41|AG
FR|France|French|33|SAS
BE|Belgium|French|32|SA
ES|Spain|Spanish|34|S.L.
MX|Mexico|Spanish|52|S.A.
PT|Portugal|Portuguese|351|Lda
BR|Brazil|Portuguese|55|Ltda
IT|Italy|Italian|39|S.r.l.
NL|Netherlands|Dutch|31|B.V.
SE|Sweden|Swedish|46|AB
PL|Poland|Polish|48|S.A.
JP|Japan|Japanese|81|K.K.
IN|India|Indian|91|Pvt Ltd";

/// Name, country, latitude, longitude, postal code, phone number and weight. The phone numbers of US, CA, GB, IE,
/// AU, DE, FR and SE are in the ranges that those countries reserve for fiction.
const CITY_TABLE: &str = "\
New York|US|40.73|-73.97|100##|212 555 01##|16
Los Angeles|US|34.05|-118.24|900##|213 555 01##|11
Chicago|US|41.88|-87.68|606##|312 555 01##|8
Houston|US|29.76|-95.37|770##|713 555 01##|6
Phoenix|US|33.45|-112.07|850##|602 555 01##|4
Philadelphia|US|39.96|-75.17|191##|215 555 01##|4
Dallas|US|32.78|-96.80|752##|214 555 01##|5
Austin|US|30.27|-97.74|787##|512 555 01##|4
San Francisco|US|37.76|-122.44|941##|415 555 01##|5
Seattle|US|47.61|-122.32|981##|206 555 01##|4
Denver|US|39.74|-104.99|802##|303 555 01##|3
Boston|US|42.34|-71.09|021##|617 555 01##|4
Atlanta|US|33.75|-84.39|303##|404 555 01##|4
Miami|US|25.78|-80.23|331##|305 555 01##|4
Minneapolis|US|44.98|-93.27|554##|612 555 01##|2
Portland|US|45.52|-122.67|972##|503 555 01##|2
Toronto|CA|43.68|-79.40|M5? #?#|416 555 01##|6
Vancouver|CA|49.25|-123.11|V5? #?#|604 555 01##|3
Calgary|CA|51.05|-114.07|T2? #?#|403 555 01##|2
London|GB|51.51|-0.12|SE1 #??|20 7946 0###|14
Manchester|GB|53.48|-2.24|M1 #??|161 496 0###|4
Birmingham|GB|52.48|-1.90|B1 #??|121 496 0###|3
Leeds|GB|53.80|-1.55|LS1 #??|113 496 0###|2
Glasgow|GB|55.86|-4.25|G1 #??|141 496 0###|2
Edinburgh|GB|55.94|-3.19|EH1 #??|131 496 0###|2
Bristol|GB|51.45|-2.59|BS1 #??|117 496 0###|2
Dublin|IE|53.34|-6.28|D08 ?#?#|20 91# ####|3
Cork|IE|51.90|-8.47|T12 ?#?#|20 91# ####|1
Sydney|AU|-33.88|151.18|20##|2 5550 ####|5
Melbourne|AU|-37.80|144.97|30##|3 5550 ####|5
Brisbane|AU|-27.47|153.03|40##|7 5550 ####|2
Perth|AU|-31.94|115.86|60##|8 5550 ####|2
Berlin|DE|52.52|13.40|10###|30 23125###|8
Hamburg|DE|53.56|10.00|22###|40 66969###|4
Munich|DE|48.14|11.58|80###|89 99998###|5
Cologne|DE|50.94|6.96|50###|221 4710###|3
Frankfurt|DE|50.11|8.68|60###|69 90009###|3
Vienna|AT|48.21|16.37|11#0|1 555 01##|3
Graz|AT|47.07|15.44|80##|316 555 01##|1
Zurich|CH|47.39|8.53|80##|44 555 01 ##|2
Bern|CH|46.95|7.45|30##|31 555 01 ##|1
Paris|FR|48.86|2.35|7501#|1 99 00 ## ##|11
Lyon|FR|45.76|4.84|6900#|4 65 71 ## ##|3
Marseille|FR|43.30|5.41|1300#|4 65 71 ## ##|3
Toulouse|FR|43.60|1.44|31#00|5 36 49 ## ##|2
Nantes|FR|47.22|-1.55|44#00|2 61 91 ## ##|1
Lille|FR|50.63|3.06|59#00|3 53 01 ## ##|1
Brussels|BE|50.85|4.35|10#0|2 555 01 ##|3
Liege|BE|50.63|5.57|40#0|4 555 01 ##|1
Madrid|ES|40.42|-3.70|280##|91 555 01 ##|7
Barcelona|ES|41.41|2.15|080##|93 555 01 ##|5
Valencia|ES|39.47|-0.38|460##|96 555 01 ##|2
Seville|ES|37.39|-5.98|410##|95 555 01 ##|2
Mexico City|MX|19.43|-99.13|06###|55 5555 01##|6
Guadalajara|MX|20.67|-103.35|44###|33 5555 01##|2
Monterrey|MX|25.69|-100.32|64###|81 5555 01##|2
Lisbon|PT|38.75|-9.16|1###-###|21 555 01##|3
Porto|PT|41.16|-8.61|4###-###|22 555 01##|1
Sao Paulo|BR|-23.55|-46.63|01###-###|11 5555 01##|7
Rio de Janeiro|BR|-22.91|-43.25|20###-###|21 5555 01##|4
Curitiba|BR|-25.43|-49.27|80###-###|41 5555 01##|1
Rome|IT|41.90|12.50|001##|06 5555 01##|5
Milan|IT|45.46|9.19|201##|02 5555 01##|5
Turin|IT|45.07|7.68|101##|011 555 01##|2
Bologna|IT|44.49|11.34|401##|051 555 01##|1
Amsterdam|NL|52.36|4.89|10## ??|20 555 01##|4
Rotterdam|NL|51.92|4.48|30## ??|10 555 01##|2
Utrecht|NL|52.09|5.12|35## ??|30 555 01##|1
Stockholm|SE|59.33|18.06|11# ##|8 465 004 ##|4
Gothenburg|SE|57.71|11.97|41# ##|31 390 06 ##|2
Warsaw|PL|52.23|21.01|00-###|22 555 01 ##|4
Krakow|PL|50.06|19.94|30-###|12 555 01 ##|2
Wroclaw|PL|51.11|17.04|50-###|71 555 01 ##|1
Tokyo|JP|35.69|139.72|16#-00##|3 0555 ####|9
Osaka|JP|34.69|135.50|54#-00##|6 0555 ####|4
Nagoya|JP|35.18|136.91|46#-00##|52 055 ####|2
Mumbai|IN|19.10|72.88|4000##|22 0555 ####|5
Delhi|IN|28.63|77.22|1100##|11 0555 ####|5
Bengaluru|IN|12.97|77.59|5600##|80 0555 ####|5
Hyderabad|IN|17.39|78.49|5000##|40 0555 ####|2";
