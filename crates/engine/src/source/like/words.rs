//! The words of a text, and which of them look like the name of a person or a street.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

const PARTICLES: &str = "van von de der den del da dos di la le bin ibn al el";
const STREETS: &str = "street st road rd avenue ave av lane ln drive dr way boulevard blvd court ct place pl square \
    sq terrace crescent circle highway hwy parkway pkwy alley plaza rue chemin quai via viale corso piazza calle \
    avenida paseo rua ulica ul str";
const STREET_ENDINGS: &str = "strasse straße allee weg gasse platz damm ufer chaussee straat laan gracht plein gatan \
    vägen vej gade veien katu";

static GIVEN_NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "aaron adam ahmed aisha alex alexander ali alice amanda amy ana andrea andrew angela anna anne anthony antonio \
     arjun barbara ben benjamin betty bob brian carlos carol catherine charles charlie chloe chris christopher \
     daniel dave david deborah diego dmitri donald elena elizabeth emily emma eric eva eve fatima felix francesco \
     george giulia hannah hans helen henry hiroshi hugo ivan jacob james jane jason jean jeff jennifer jessica joe \
     john jonas jorge jose joseph joshua juan julia karen kate kenji kevin laura lena liam linda lisa luca lucas \
     luis marco margaret maria marie martin mary matthew maya mehmet melissa michael michelle mike mohamed mohammed \
     muhammad nancy natalia nicole nina noah olga oliver olivia omar pablo patricia patrick paul pedro peter pierre \
     priya rachel rahul raj ravi rebecca richard robert ryan samuel sandra sara sarah scott sergei sofia sophie \
     stefan stephen steve steven susan thomas tim tom wei william yuki zoe"
        .split(' ')
        .collect()
});

/// Words of categories and logs that are hardly anyone's name.
static ORDINARY: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a accepted access account active add added admin air all america american an and android anonymous any api \
     app apple approval approved asia at authenticated available awaiting back bad bank basic business cache \
     cancel canceled cancelled card cart cash center central change changed checkout class click client closed \
     cloud code complete completed confirmed create created credit critical customer data database day days debit \
     default delete deleted delivered delivery denied desktop device direct disabled disk done east eastern email \
     enabled enterprise error europe event expired express external failed failure file finance first for \
     forbidden found free from full gateway general get gift google guest high hold home host hour hours human id \
     in info internal invalid is issue item items job kingdom level limit list locked logged login logout low \
     manager many marketing medium member method minutes missing mobile month months network new next no none \
     normal north northern not of off ok on online open opened order orders organic other out pacific paid pay \
     payment pending pickup plan port premium priority pro processing product profile progress queue read ready \
     received refund refunded refused registered rejected remote removed request requests reset resource \
     resources response retry return returned review root sale sales search second seconds security sent server \
     service services session settings shipped shipping sign signed signup social south southern standard started \
     states status stock store success support system task team test the this ticket tier time timed timeout to \
     too transfer trial unauthorized unavailable united unknown up update updated user users valid verified view \
     waiting warning web week weeks western windows wire with write year years your"
        .split(' ')
        .collect()
});

/// Each run of letters and digits, after all the text before it.
pub fn tokens(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let runs = text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
    runs.map(move |run| (&text[..run.as_ptr().addr() - text.as_ptr().addr()], run))
}

/// Where the text has capitalized words in a row that are not ordinary, as in `Ada King` or `King, A. B.`.
pub fn full_names(text: &str) -> Vec<Range<usize>> {
    let has_lower_case = |text: &str| text.contains(char::is_lowercase);
    let (mut runs, mut end, mut is_open) = (Vec::<Range<usize>>::new(), 0, false);
    let (is_all_capitals, mut follows_initial) = (!has_lower_case(text), false);
    for (before, word) in tokens(text) {
        let gap = &before[end..];
        end = before.len() + word.len();
        is_open &=
            matches!(gap, " " | ", " | "-" | "'" | "’") || (follows_initial && matches!(gap, "." | ". "));
        let is_letter = is_capitalized(word) && word.chars().count() == 1;
        follows_initial = is_letter && text[end..].starts_with('.');
        let is_written_out = has_lower_case(word) || (is_all_capitals && word.len() > 3);
        match runs.last_mut() {
            _ if !follows_initial && (!is_capitalized(word) || !is_written_out || is_ordinary(word)) => {
                is_open &= is_letter || is_among(word, PARTICLES);
            }
            Some(run) if is_open => run.end = end,
            _ => {
                runs.push(before.len()..end);
                is_open = true;
            }
        }
    }
    runs.retain(|run| text[run.clone()].contains(' '));
    runs
}

/// Whether the text has a number, and a word such as `Blvd` or `Lindenallee`.
pub fn names_street(text: &str) -> bool {
    let is_street = |word: &str| {
        let word = word.to_lowercase();
        is_among(&word, STREETS)
            || STREET_ENDINGS.split(' ').any(|it| word.ends_with(it))
            || (word.ends_with("str") && text.contains("str. "))
    };
    text.contains(|it: char| it.is_ascii_digit()) && tokens(text).any(|(_, word)| is_street(word))
}

/// Whether the text is a name and a house number, as `12 Broadway` and `Kamp 7b` are. `Android 14` is not.
pub fn is_shaped_as_street(text: &str) -> bool {
    let is_name =
        |word: &str| is_capitalized(word) && word.contains(char::is_lowercase) && !is_ordinary(word);
    let after_number = |word: &str| {
        let rest = word.trim_start_matches(|it: char| it.is_ascii_digit()).len();
        (rest < word.len()).then_some(rest)
    };
    match Vec::from_iter(tokens(text).map(|(_, word)| word))[..] {
        _ if !text.contains(' ') => false,
        [first, second, ..] if after_number(first).is_some_and(|it| it <= 1) => is_name(second),
        [.., name, last] => is_name(name) && after_number(last) == Some(1),
        _ => false,
    }
}

pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

pub fn is_ordinary(word: &str) -> bool {
    let word = word.to_lowercase();
    ORDINARY.contains(word.as_str()) || ["tion", "tions", "ics", "ware"].iter().any(|it| word.ends_with(it))
}

/// Also as in `peter2` or `peters-laptop`.
pub fn is_given_name(token: &str) -> bool {
    let name = token.trim_end_matches(|it: char| it.is_ascii_digit()).to_lowercase();
    GIVEN_NAMES.contains(name.as_str()) || name.strip_suffix('s').is_some_and(|it| GIVEN_NAMES.contains(it))
}

pub fn is_capitalized(word: &str) -> bool {
    word.starts_with(char::is_uppercase) && !word.contains(|it: char| it.is_ascii_digit())
}
