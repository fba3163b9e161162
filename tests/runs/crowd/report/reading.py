from runs.crowd.report.contents import report_of


def read(run):
    run.refresh_from_db()
    return report_of(run)


def sections(report):
    return [section for chapter in report.chapters.values() for section in chapter]


def table(report, caption, at=0):
    """By each row's first cell."""
    found = [each for section in sections(report) for each in section.tables if each.caption.startswith(caption)][at]
    return {row[0]: row[1] if len(row) == 2 else row[1:] for row in found.rows}


def notes(report):
    return " ".join(note for section in sections(report) for note in section.notes)
