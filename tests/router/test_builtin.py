"""The real default model. It is one test, so that only one worker loads it."""

import asyncio

from core.records.documents import Document
from router.contracts.verification import VerifyRequest
from tests.corpus import FACT
from tests.tables import TRIPS


def test_the_builtin_model_answers_abstains_follows_up_and_verifies(open_app, ask):
    app = open_app(llm={})
    answered = ask(app, FACT)
    assert "28 days" in answered.answer and answered.sources[0].cited
    assert (answered.answered_by, answered.usage.cost_usd) == ("builtin", 0)
    assert answered.sources[0].document_id == "policies/leave.md"

    app.indexer.add("pt", [Document(text="O abono de faltas deve obedecer à legislação federal.")])
    assert (
        "legislação" in ask(app, "Ao que o abono de faltas deve obedecer?", collection="pt").answer
    )

    unanswerable = ask(app, "What is Ingrid Solheim's salary?", route="vector")
    assert unanswerable.status == "abstained"
    assert "people/solheim.md" in unanswerable.warnings[-1].message

    history = [{"query": "Who founded Nordvik Marine?", "answer": "Ingrid Solheim founded it."}]
    followed = ask(app, "Where was she born?", history=history, synthesize=False)
    assert followed.resolved_query == "Where was Ingrid Solheim born?"
    of_a_kayak = [{"query": "How much does the Kestrel weigh?", "answer": "14 kg"}]
    assert ask(app, "Where was she born?", history=of_a_kayak).warnings[0].code == "unclear_person"

    app.indexer.add("trips", [TRIPS])
    following = ask(app, "Which trip came after T-2?", collection="trips", route="facts")
    assert (following.computation.values, following.answered_by) == (["T-3"], "builtin")

    def supported(answer):
        passages = ["Parental leave is unpaid. It lasts up to 12 weeks."]
        request = VerifyRequest(query="Is parental leave paid?", answer=answer, passages=passages)
        return asyncio.run(app.verify(request)).supported

    assert supported("You can take at most twelve weeks of parental leave, without pay.")
    assert not supported("Parental leave is paid for up to 12 weeks.")
