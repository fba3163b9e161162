from runs.crowd.report.page import report_html
from tests.runs.crowd.report.reading import notes, read, table


def test_a_report_has_the_pay_of_its_own_run_and_no_prolific_id(world, prolific):
    run = world.publish(items=2, votes=2, reward="£1.50")
    returner = world.visitor().work()
    prolific.set_status(returner.submission, "RETURNED")
    world.wait()
    people = [world.worker(), world.worker()]
    world.wait(times=3)

    report = read(run)
    assert table(report, "Flow")["Excluded after returning their submission"] == "1"
    assert "Through Prolific, 3 people began" in report.methods
    assert "The cost was £4.20, fees included; 2 people received £3.00 in all (£1.50 each)" in report.methods
    html = report_html(run)
    assert not any(person.id in html for person in [returner, *people])

    again = world.publish(items=2, votes=2, reward="£1.50")
    assert "£" not in read(again).methods
    assert "Other runs obtained 4 answers" in notes(read(again))
    assert read(run) == report
