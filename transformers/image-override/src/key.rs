//! Whether a string is an image, judged by its shape and by the key that holds it.
//!
//! `mysql` and `kubeflow/serving-cert` are valid references, so the less that the key says, the
//! more the string itself has to.

use crate::image::Image;
use crate::products;

const CONTAINER_KEYS: [&str; 6] =
    ["container", "containers", "ephemeralContainers", "initContainers", "script", "sidecars"];
/// Keys that say nothing of their own, as in `image: {value: …, options: […]}`.
const NEUTRAL_KEYS: [&str; 4] = ["default", "options", "value", "values"];
/// Words that may follow "image" in a key that still holds one.
const NAME_WORDS: [&str; 5] = ["name", "ref", "reference", "repo", "repository"];
const PICTURE_SUFFIXES: [&str; 7] = [".gif", ".ico", ".jpeg", ".jpg", ".png", ".svg", ".webp"];
const SWITCHES: [&str; 4] = ["default", "false", "none", "true"];

/// How much a key says.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Evidence {
    None,
    /// Such as `imageGroupOne` or `imagePullPolicy`.
    MentionsImage,
    /// Such as `image`, `cacheImage` or `--executor-image`.
    NamesImage,
    /// A container's `image`.
    Container,
}

pub enum Verdict {
    Image(Image),
    /// It may be an image, but rewriting it could be wrong, for this reason.
    Suspect(&'static str),
    Other,
}

impl Evidence {
    /// What `key` says, in a map that is itself under `parent`.
    pub fn of(key: &str, parent: &str) -> Self {
        if key == "image" && CONTAINER_KEYS.contains(&parent) {
            return Self::Container;
        }
        if NEUTRAL_KEYS.contains(&key) || matches!(key, "reference" | "repository") {
            return Self::of_words(parent);
        }
        Self::of_words(key)
    }

    fn of_words(key: &str) -> Self {
        if !key.contains("mage") && !key.contains("MAGE") {
            return Self::None;
        }
        let words = words(key);
        let is_image = |word: &String| word == "image" || word == "images";
        match words.iter().rfind(|word| !NAME_WORDS.contains(&word.as_str())) {
            Some(last) if is_image(last) => Self::NamesImage,
            _ if words.iter().any(is_image) => Self::MentionsImage,
            _ => Self::None,
        }
    }

    pub fn judge(self, text: &str) -> Verdict {
        let Some(image) = Image::parse(text) else { return self.judge_invalid(text) };
        let is_picture = PICTURE_SUFFIXES.iter().any(|suffix| text.ends_with(suffix));
        let slashes = image.name.matches('/').count();
        let is_unmistakable = image.digest.is_some()
            || image.tag.is_some() && image.host().is_some_and(products::is_registry);
        // `example.com/gpu:NoSchedule` is a taint.
        let has_number = image.tag.iter().any(|tag| tag.contains(|c: char| c.is_ascii_digit()));
        match self {
            _ if text == products::INJECTED_IMAGE => Verdict::Other,
            Self::Container => Verdict::Image(image),
            _ if is_picture || SWITCHES.contains(&text) || text.parse::<f64>().is_ok() => {
                Verdict::Other
            }
            _ if is_unmistakable => Verdict::Image(image),
            Self::NamesImage if image.has_version() || image.host().is_some() => {
                Verdict::Image(image)
            }
            Self::NamesImage => Verdict::Suspect("it has no registry or tag"),
            Self::MentionsImage if image.has_version() && slashes > 0 => Verdict::Image(image),
            _ if image.host().is_some() && has_number => {
                Verdict::Suspect("its key does not say so")
            }
            _ => Verdict::Other,
        }
    }

    fn judge_invalid(self, text: &str) -> Verdict {
        // A variable that stands for a whole reference is set somewhere else, and found there.
        match text.split_once(['$', '{', '%']) {
            Some((literal, _))
                if self >= Self::NamesImage
                    && literal.contains(['/', ':'])
                    && !literal.contains([' ', '\n'])
                    && !literal.contains("//") =>
            {
                Verdict::Suspect("part of it is a variable")
            }
            None if self == Self::Container && !text.is_empty() && !text.contains('*') => {
                Verdict::Suspect("it is not a valid reference")
            }
            _ => Verdict::Other,
        }
    }
}

/// The words of a key in any style, in lower case: `V2_DRIVER_IMAGE`, `defaultJobImage`.
pub fn words(key: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in key.chars() {
        if c.is_ascii_uppercase() && (previous.is_ascii_lowercase() || previous.is_ascii_digit()) {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
        previous = c;
    }
    spaced.split_whitespace().map(String::from).collect()
}
