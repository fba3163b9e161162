"""The sources of the methods that a report can name. The modules of `workflows.inference` follow these papers."""

WORKS = {
    "Benjamini and Hochberg, 1995": "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false discovery rate: a "
    "practical and powerful approach to multiple testing. Journal of the Royal Statistical Society B, 57(1), 289-300.",
    "Bradley and Terry, 1952": "Bradley, R. A. and Terry, M. E. (1952). Rank analysis of incomplete block designs: I. "
    "The method of paired comparisons. Biometrika, 39(3/4), 324-345.",
    "Cameron et al., 2011": "Cameron, A. C., Gelbach, J. B. and Miller, D. L. (2011). Robust inference with multiway "
    "clustering. Journal of Business & Economic Statistics, 29(2), 238-249.",
    "Dawid and Skene, 1979": "Dawid, A. P. and Skene, A. M. (1979). Maximum likelihood estimation of observer "
    "error-rates using the EM algorithm. Applied Statistics, 28(1), 20-28.",
    "Efron, 1979": "Efron, B. (1979). Bootstrap methods: another look at the jackknife. The Annals of Statistics, "
    "7(1), 1-26.",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
    "Statistics, 6(2), 65-70.",
    "Hovy et al., 2013": "Hovy, D., Berg-Kirkpatrick, T., Vaswani, A. and Hovy, E. (2013). Learning whom to trust with "
    "MACE. NAACL-HLT, 1120-1130.",
    "Krippendorff, 2011": "Krippendorff, K. (2011). Computing Krippendorff's alpha-reliability. Annenberg School for "
    "Communication, University of Pennsylvania.",
    "Passonneau, 2006": "Passonneau, R. (2006). Measuring agreement on set-valued items (MASI) for semantic and "
    "pragmatic annotation. LREC, 831-836.",
    "Piech et al., 2013": "Piech, C., Huang, J., Chen, Z., Do, C., Ng, A. and Koller, D. (2013). Tuned models of peer "
    "assessment in MOOCs. EDM, 153-160.",
    "Satterthwaite, 1946": "Satterthwaite, F. E. (1946). An approximate distribution of estimates of variance "
    "components. Biometrics Bulletin, 2(6), 110-114.",
    "Whitehill et al., 2009": "Whitehill, J., Ruvolo, P., Wu, T., Bergsma, J. and Movellan, J. (2009). Whose vote "
    "should count more: optimal integration of labels from labelers of unknown expertise. NIPS 22, 2035-2043.",
    "Williams, 1949": "Williams, E. J. (1949). Experimental designs balanced for the estimation of residual effects of "
    "treatments. Australian Journal of Scientific Research A, 2(2), 149-168.",
    "Wilson, 1927": "Wilson, E. B. (1927). Probable inference, the law of succession, and statistical inference. "
    "Journal of the American Statistical Association, 22(158), 209-212.",
    "Yao et al., 2018": "Yao, Y., Vehtari, A., Simpson, D. and Gelman, A. (2018). Using stacking to average Bayesian "
    "predictive distributions. Bayesian Analysis, 13(3), 917-1007.",
    "Zhang et al., 2016": "Zhang, Y., Chen, X., Zhou, D. and Jordan, M. I. (2016). Spectral methods meet EM: a "
    "provably optimal algorithm for crowdsourcing. Journal of Machine Learning Research, 17(102), 1-44.",
}

# By how the description on an `aggregate` block's `model` port begins.
OF_AGGREGATION = {
    "a blend of": ("Dawid and Skene, 1979", "Yao et al., 2018"),
    "Dawid-Skene": ("Dawid and Skene, 1979",),
    "the one-coin model": ("Zhang et al., 2016",),
    "MACE": ("Hovy et al., 2013",),
    "GLAD": ("Whitehill et al., 2009",),
    "a model of each worker's bias": ("Piech et al., 2013",),
}


class References:
    """Remembers what has been cited."""

    def __init__(self) -> None:
        self._cited: set[str] = set()

    def cite(self, *works: str) -> str:
        self._cited.update(works)
        return f" ({'; '.join(works)})" if works else ""

    def in_full(self) -> list[str]:
        return [WORKS[work] for work in sorted(self._cited)]
