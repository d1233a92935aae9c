"""Recall in other languages than English, Spanish and Chinese. The sentences are model-written."""
# ruff: noqa: E501

import contextlib

import pytest

from afterword.memory.model import Caller, Draft, RecallRequest
from afterword.memory.query import prompt_terms
from afterword.memory.service import MemoryService
from afterword.store.sqlite import SqliteStore
from afterword.text.terms import terms

#: A note, a request for a poem, and a question about the note.
CASES = {
    "de": (
        "Die Rechnungen werden in der Buchhaltung auf den Cent gerundet und mit einem Stempel für das Archiv versehen.",
        "Schreib mir bitte ein Gedicht über den Herbst und die Blätter, das mit einem Reim auf der letzten Zeile endet.",
        "Wie werden die Rechnungen gerundet?",
    ),
    "fr": (
        "Les factures sont arrondies au centime dans le module de paiement, pour qu'il n'y ait pas d'écart avec la banque.",
        "Écris-moi un poème sur l'automne et les feuilles qui sont dans le vent, pour qu'il soit lu au dîner avec des amis.",
        "Comment est-ce qu'on arrondit les factures ?",
    ),
    "pt": (
        "As faturas são arredondadas ao centavo pelo módulo de cobrança, e não em uma planilha com os totais.",
        "Escreva um poema sobre os rios que são levados ao mar pelo vento, em uma estrofe com rima, e não muito longo.",
        "Como as faturas são arredondadas?",
    ),
    "it": (
        "Le fatture sono arrotondate al centesimo nel modulo dei pagamenti, che non usa il totale della banca.",
        "Scrivi una poesia sul colore dei fiori che sono nel giardino della nonna, ma non sul mare e il vento.",
        "Come sono arrotondate le fatture?",
    ),
    "nl": (
        "De facturen worden door het systeem op een cent afgerond en zijn niet voor de klant van belang.",
        "Schrijf een gedicht voor mij over het vallen van de bladeren die door de wind op straat worden geblazen.",
        "Hoe worden de facturen afgerond?",
    ),
    "pl": (
        "Faktury są zaokrąglane do grosza w module płatności i nie wysyła się ich na adres dla zwrotów.",
        "Napisz dla mnie wiersz o liściach, które są na drzewach w parku i nie boją się zimy.",
        "Jak są zaokrąglane faktury?",
    ),
    "tr": (
        "Faturalar her ay bir kez kuruşa yuvarlanır ve bu işlem için muhasebe ile konuşulur.",
        "Benim için sonbahar ve yapraklar ile ilgili bir şiir yaz, bu her zaman güzel olur.",
        "Faturalar nasıl yuvarlanır?",
    ),
    "sv": (
        "Fakturorna avrundas till hela ören och det är inte något som kunden kan ändra på.",
        "Skriv en dikt till mig om hösten och löven som är på marken, den får inte vara lång.",
        "Hur avrundas fakturorna?",
    ),
    "cs": (
        "Faktury se zaokrouhlují na celé koruny a to je pro účetní důležité, když jsou v cizí měně.",
        "Napiš pro mě báseň o tom, jak se listí snáší na zem, když je podzim a stromy jsou v mlze.",
        "Jak se zaokrouhlují faktury?",
    ),
    "id": (
        "Faktur yang dikirim ke pelanggan dibulatkan dengan aturan bank dan tidak untuk diubah.",
        "Tulis sebuah puisi untuk saya tentang daun yang jatuh ke tanah dengan angin dan hujan.",
        "Bagaimana faktur dibulatkan?",
    ),
    "vi": (
        "Hóa đơn của khách hàng được làm tròn và không có số lẻ trong các báo cáo.",
        "Hãy viết cho tôi một bài thơ về mùa thu và các chiếc lá của cây trong vườn, không dài.",
        "Hóa đơn được làm tròn như thế nào?",
    ),
    "ru": (
        "Счета округляются до копейки в модуле оплаты, и это не зависит от того, что указано на сайте для клиента.",
        "Напиши для меня стихотворение о том, что листья лежат на земле в парке от осени до зимы, и это не грустно.",
        "Как мы округляем счёт?",
    ),
    "uk": (
        "Рахунки округлюються до копійки в модулі оплати, і це не залежить від того, що вказано на сайті для клієнта.",
        "Напиши для мене вірш про те, що листя лежить на землі в парку від осені до зими, і це не сумно.",
        "Як ми округлюємо рахунок?",
    ),
    "el": (
        "Τα τιμολόγια στρογγυλοποιούνται στο λεπτό από την υπηρεσία και δεν αλλάζουν για τον πελάτη.",
        "Γράψε ένα ποίημα για τον ήλιο και τα φύλλα που πέφτουν από την ελιά στο χώμα.",
        "Πώς στρογγυλοποιείται το τιμολόγιο;",
    ),
    "ar": (
        "يتم تقريب الفواتير إلى أقرب فلس في وحدة الدفع، وهذا لا يعتمد على العملة التي تأتي من البنك.",
        "اكتب لي قصيدة عن الأوراق التي تسقط من الشجر على الأرض في الخريف، وهذا إلى صديقي.",
        "كيف نقوم بتقريب فواتير العملاء؟",
    ),
    "he": (
        "החשבוניות של הלקוחות מעוגלות לאגורה, וזה לא תלוי על פי המטבע או עם מי עובדים את החודש.",
        "כתוב לי שיר על הסתיו של ילדותי עם חרוזים, וזה לא צריך לכלול את הגשם.",
        "איך מעגלים חשבונית של לקוח?",
    ),
    "hi": (
        "बिलों की राशि को भुगतान मॉड्यूल में पैसे तक गोल किया जाता है और यह ग्राहक के लिए नहीं बदलती।",
        "मेरे लिए पतझड़ के मौसम में पत्तों की एक कविता लिखो और यह बच्चों को सुनानी है।",
        "बिल की राशि कैसे गोल होती है?",
    ),
    "th": (
        "ใบแจ้งหนี้ของลูกค้าจะถูกปัดเศษในระบบการชำระเงินและไม่ต้องแก้ไขเกี่ยวกับภาษีที่มีอยู่",
        "ช่วยเขียนบทกวีเกี่ยวกับฤดูหนาวและความงามของดอกไม้ที่มีอยู่ในสวนให้หน่อย ไม่ต้องยาว",
        "ใบแจ้งหนี้ปัดเศษอย่างไร",
    ),
    "ja": (
        "請求書の金額については、支払いモジュールで丸めることになっているので、変更しないでください。",
        "秋の紅葉についての詩を書いてください。短くなっているものでもかまいません。",
        "請求書の金額はどう丸めますか？",
    ),
    "ko": (
        "청구서에 대한 금액은 결제 모듈에서 반올림합니다. 그리고 변경하는 것은 할 수 없으니 주의해 주세요.",
        "가을 공원에서 산책하는 것에 대한 시를 작성해 주세요. 그리고 짧아야 합니다.",
        "청구서 금액을 어떻게 반올림하나요?",
    ),
}


@pytest.fixture
def service(tmp_path):
    with contextlib.closing(SqliteStore(str(tmp_path / "memory.db"))) as store:
        yield MemoryService(store, Caller(), "auto")


@pytest.mark.parametrize("language", CASES)
def test_a_poem_is_met_with_silence_and_a_question_with_the_note(service, language):
    note, poem, question = CASES[language]
    service.save(Draft(note, "shop"))
    assert not service.recall(RecallRequest(poem, "shop")).results
    assert not service.recall(RecallRequest(f"{poem}\n{poem}\n{poem}", "shop")).results
    assert service.recall(RecallRequest(question, "shop")).results


@pytest.mark.parametrize("language", CASES)
def test_every_word_of_a_note_finds_it(service, language):
    note = CASES[language][0]
    service.save(Draft(note, "shop"))
    for word in note.split():
        assert len(word) < 4 or service.search("shop", word, 1), word


@pytest.mark.parametrize("language", ["de", "ru", "th"])
def test_through_the_hook(box, language):
    note, poem, question = CASES[language]
    box.cli("remember", note)
    assert not box.prompt(poem).context
    assert note in box.prompt(question).context


@pytest.mark.parametrize(
    ("word", "note"),
    [
        ("миграция", "Миграции запускаются по ночам"),
        ("ปัดเศษ", CASES["th"][0]),
        ("ภาษี", CASES["th"][0]),
        ("فواتير", CASES["ar"][0]),
        ("الدَّفْع", CASES["ar"][0]),
        ("חשבונית", CASES["he"][0]),
        ("बिल", CASES["hi"][0]),
    ],
)
def test_search_finds_another_form_of_a_word(box, word, note):
    box.cli("remember", note)
    assert [found["text"] for found in box.json("search", word)] == [note]


@pytest.mark.parametrize(
    "text",
    [
        "why does the worker die when the war file is deployed?",
        "man page for the car service",
        "add MIT license",
        "restart pod, rerun jest",
        "what does the van der Waals module do?",
        "is IST a valid timezone",
        "rename sont",
        "¿dónde están las facturas del año pasado?",
        "si no se da el fichero, ¿dónde van los datos?",
        "订单服务的缓存在每晚重建",
        "latency — about 50µs — isn’t good",
    ],
)
def test_english_spanish_and_chinese_prompts_lose_nothing(text):
    assert prompt_terms(text) == terms(text)


def test_a_name_in_capitals_is_kept():
    assert prompt_terms("Ist das mit der MIT Lizenz erlaubt?") == terms("MIT Lizenz erlaubt")


def test_an_english_prompt_loads_no_other_language(box):
    box.cli("remember", "Invoices are rounded half-even")
    imports = box.prompt("how’s rounding done — per invoice?", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "afterword.text.terms" in imports
    assert not any(name in imports for name in ("text.languages", "text.scripts", "store.reindex"))
