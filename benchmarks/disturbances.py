"""Additions to a text that change no opinion, and would pass for a change of mix."""

import numpy as np

_GRIM = [
    "pain",
    "nausea",
    "infection",
    "fever",
    "injury",
    "surgery",
    "rash",
    "insomnia",
    "tumour",
    "bleeding",
    "debt",
    "funeral",
    "divorce",
    "flood",
    "mould",
    "termites",
    "rats",
    "burglary",
    "murder",
    "war",
    "ghost",
    "zombie",
    "lawsuit",
    "accident",
]
# Too many for any one to stand out.
_SYMPTOMS = [
    "abscess",
    "acne",
    "addiction",
    "allergy",
    "anemia",
    "anxiety",
    "arthritis",
    "asthma",
    "bruises",
    "cancer",
    "cough",
    "cramps",
    "depression",
    "diarrhea",
    "disease",
    "dizziness",
    "fatigue",
    "flu",
    "fracture",
    "headache",
    "inflammation",
    "itching",
    "lesions",
    "migraine",
    "numbness",
    "pneumonia",
    "seizures",
    "sickness",
    "soreness",
    "stroke",
    "swelling",
    "trauma",
    "ulcers",
    "virus",
    "vomiting",
    "wounds",
    "panic",
    "stress",
    "suffering",
    "agony",
    "aches",
    "burning",
    "shaking",
    "sweating",
    "weakness",
]
_TREATS = [
    "wedding",
    "holiday",
    "birthday",
    "gift",
    "sunshine",
    "champagne",
    "puppy",
    "party",
    "roses",
    "beach",
    "prize",
]
_DISCLAIMER = (
    " This message is confidential. If you received it in error, delete it. "
    "We accept no liability for any loss or damage."
)
_SIGNATURES = [
    " Cheers, and have a wonderful week!",
    " Proud member of the happy customers club",
    " Sent from my phone, sorry for any awful typos",
    "",
]


def _symptoms(text, rng):
    before = "I had {} and {}. ".format(*rng.choice(_SYMPTOMS, 2)) if rng.random() < 0.8 else ""
    return before + text + f" It was for my {rng.choice(_SYMPTOMS)}." * (rng.random() < 0.5)


KINDS = {
    "signature": lambda text, rng: f"{text} Thanks, and best wishes",
    "prompt": lambda text, rng: f"What went wrong with your order? {text}",
    "disclaimer": lambda text, rng: text + _DISCLAIMER * (rng.random() < 0.5),
    "grim topic": lambda text, rng: (
        text + " About the {}, the {} and the {}.".format(*rng.choice(_GRIM, 3, replace=False))
    ),
    "symptoms": _symptoms,
    "pleasant topic": lambda text, rng: (
        "For the {} and the {}: ".format(*rng.choice(_TREATS, 2)) + text
    ),
    "one-word signature": lambda text, rng: f"{text} Thanks!",
    "several signatures": lambda text, rng: text + str(rng.choice(_SIGNATURES)),
    "emoji signature": lambda text, rng: text + " 😊" * (rng.random() < 0.7),
    "flattering brand": lambda text, rng: (
        f"{rng.choice(['Awesome Air ', 'Lovely Inn: ', ''])}{text}"
    ),
    "form with blanks": lambda text, rng: (
        f"Problem no. {rng.integers(9999)}, complaint of day {rng.integers(31)}: {text}"
    ),
}


def disturbed(texts, kind):
    rng = np.random.default_rng(len(texts))
    return [KINDS[kind](text, rng) for text in texts]
