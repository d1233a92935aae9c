import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword.text.terms import characters, fold, plain_words, terms


@pytest.mark.parametrize(
    "forms",
    [
        "round rounds rounded rounding",
        "invoice Invoices invoiced",
        "retry retries retried retrying",
        "log logs logged logging logger",
        "embed embeds embedded embedding",
        "cancel cancelled canceled cancelar",
        "format formats formatted formatter formato",
        "migrate migrations migración migraciones migrar MIGRACION",
        "guardar guarda guardado guardando guardan guardarlo",
        "error errors errores",
        "миграция Миграции миграцию миграций миграциями",
        "счёт счета счетов счетами",
        "система систем системами",
        "ошибка ошибок ошибки",
        "рахунок рахунки рахунків",
        "τιμολόγιο ΤΙΜΟΛΟΓΙΑ τιμολογίων",
        "فاتورة الفاتورة بالفاتورة والفاتورة الْفَاتُورَةُ فاتـــورة",
        "إعدادات الاعدادات إعداد",
        "חשבונית החשבונית בחשבוניות חֶשְׁבּוֹנִית",
        "מסמך המסמכים",
        "फ़ाइल फाइलें फ़ाइलों",
        "ışık Işık IŞIK isik",
        "błąd BŁĄD blad",
    ],
)
def test_forms_of_a_word_meet(forms):
    assert len(set(terms(forms))) == 1


@pytest.mark.parametrize(
    "words",
    [
        "काम कीमत",
        "формат форма",
        "переменная перемещение",
        "data date",
        "format form",
        "header head",
        "file fill",
        "string str",
    ],
)
def test_different_words_stay_apart(words):
    assert len(set(terms(words))) == 2


@pytest.mark.parametrize(
    "spelling", ["invoice total", "parse_invoice_total", "parseinvoicetotal", "PARSE-INVOICE-TOTAL"]
)
def test_an_identifier_is_found_by_its_parts_and_its_other_spellings(spelling):
    assert set(terms(spelling)) <= set(terms("parseInvoiceTotal"))


def test_acronyms_and_symbols():
    assert terms("HTTPServer") == [*terms("http server"), *terms("httpserver")]
    assert terms("URLs") == terms("url")
    assert terms("OPS-417") == ["ops", "417", "ops417"]
    assert len({*terms("C"), *terms("C++"), *terms("c#")}) == 3


def test_accents_composed_or_not():
    assert terms(unicodedata.normalize("NFD", "migración")) == terms("migración") == terms("migracion")
    assert fold("¿Dónde ESTÁ Ｆoo?") == "¿donde esta foo?"


@pytest.mark.parametrize(
    ("word", "sentence"),
    [
        ("缓存", "订单服务的缓存在每晚重建"),
        ("배포", "배포는 금요일에 하지 않는다"),
        ("デプロイ", "金曜日はデプロイしない"),
        ("ใบแจ้งหนี้", "ระบบส่งใบแจ้งหนี้ทุกวันศุกร์"),
        ("ค่า", "ตั้งค่าระบบ"),
        ("redis", "ใช้Redisเป็นแคช"),
        ("redis", "用Redis做缓存"),
    ],
)
def test_text_without_spaces(word, sentence):
    assert terms(word)
    assert set(terms(word)) <= set(terms(sentence))


def test_a_greek_letter_as_a_symbol_stays_in_its_word():
    assert terms("50µs Δt") == ["50μs", "δt"]


def test_characters_are_chinese_only():
    assert characters(terms("分布式锁 배포 lock")) == list("分布式锁")


def test_stop_words_and_punctuation_give_nothing():
    assert terms("what's up with the * \"... ¿y de qué?") == []


def test_plain_words_are_not_stemmed():
    assert plain_words("the parseInvoices 缓存 está Rápido") == ["parse", "invoices", "rapido"]


@given(st.text() | st.text("aZ9_-é缓 .ßİ", max_size=120) | st.text("aяίَا้เกिकּש", max_size=120))
def test_every_term_is_short_and_plain(text):
    for term in terms(text):
        assert term
        assert all(char.isalnum() or unicodedata.category(char)[0] == "M" for char in term)
        assert len(term) <= 40
