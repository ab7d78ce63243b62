"""Where each data set is published. Digit files are listed with the training split first."""

from amean_tf.downloads import Download

_HUB = "https://huggingface.co/datasets/{}/resolve/{}/data/"
_MNIST = "https://storage.googleapis.com/cvdf-datasets/mnist/"
_MNISTM = _HUB.format("Mike0307/MNIST-M", "bca0c963fd95756a36b8fbcff13417770310ffb6")
_SVHN = "http://ufldl.stanford.edu/housenumbers/"
_SYNTH = (
    "https://media.githubusercontent.com/media/domainadaptation/datasets/"
    "91ff02225a73db330883843bc41ee3aca59a19d9/synth/"
)
_USPS = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass/"
_OFFICEHOME = _HUB.format("flwrlabs/office-home", "d430d44779e929b335be368ab3456484e5de36bb")
_PACS = _HUB.format("flwrlabs/pacs", "394113073258ead631f617d2e13bb377c0715c4b")
_DOMAINNET = "http://csr.bu.edu/ftp/visda/2019/multi-source/"

DIGITS = {
    "mnist": (
        Download(
            "train-images-idx3-ubyte.gz",
            _MNIST + "train-images-idx3-ubyte.gz",
            9_912_422,
            "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        ),
        Download(
            "train-labels-idx1-ubyte.gz",
            _MNIST + "train-labels-idx1-ubyte.gz",
            28_881,
            "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        ),
        Download(
            "t10k-images-idx3-ubyte.gz",
            _MNIST + "t10k-images-idx3-ubyte.gz",
            1_648_877,
            "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        ),
        Download(
            "t10k-labels-idx1-ubyte.gz",
            _MNIST + "t10k-labels-idx1-ubyte.gz",
            4_542,
            "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        ),
    ),
    "mnistm": (
        Download(
            "train-00000-of-00001-571b6b1e2c195186.parquet",
            _MNISTM + "train-00000-of-00001-571b6b1e2c195186.parquet",
            124_000_000,
        ),
        Download(
            "test-00000-of-00001-ba3ad971b105ff65.parquet",
            _MNISTM + "test-00000-of-00001-ba3ad971b105ff65.parquet",
            19_000_000,
        ),
    ),
    "svhn": (
        Download(
            "train_32x32.mat",
            _SVHN + "train_32x32.mat",
            182_040_794,
            "435e94d69a87fde4fd4d7f3dd208dfc32cb6ae8af2240d066de1df7508d083b8",
        ),
        Download(
            "test_32x32.mat",
            _SVHN + "test_32x32.mat",
            64_275_384,
            "cdce80dfb2a2c4c6160906d0bd7c68ec5a99d7ca4831afa54f09182025b6a75b",
        ),
    ),
    "synth": (
        Download(
            "synth_train_32x32.mat",
            _SYNTH + "synth_train_32x32.mat",
            895_578_032,
            "e0e0924ecd0c0b5a55ed6485aaa7d39937af982397717b89a3d91777aca9433c",
        ),
        Download(
            "synth_test_32x32.mat",
            _SYNTH + "synth_test_32x32.mat",
            17_851_156,
            "6285fe9a1c6f27b379a47263907a37899b59ce86948fd343a5b904435cde5bcc",
        ),
    ),
    "usps": (
        Download(
            "usps.bz2",
            _USPS + "usps.bz2",
            6_579_383,
            "3771e9dd6ba685185f89867b6e249233dd74652389f263963b3b741e994b034f",
        ),
        Download(
            "usps.t.bz2",
            _USPS + "usps.t.bz2",
            1_831_726,
            "a9c0164e797d60142a50604917f0baa604f326e9a689698763793fa5d12ffc4e",
        ),
    ),
}

PHOTOS = {
    "office31": (
        Download(
            "domain_adaptation_images.tar.gz",
            "https://drive.google.com/uc?export=download&id=0B4IapRTv9pJ1WGZVd1VDMmhwdlE",
            77_000_000,
            "1b536d114869a5a8aa4580b89e9758fb",
        ),
    ),
    "officehome": (
        Download(
            "train-00000-of-00003.parquet",
            _OFFICEHOME + "train-00000-of-00003.parquet",
            249_000_000,
        ),
        Download(
            "train-00001-of-00003.parquet",
            _OFFICEHOME + "train-00001-of-00003.parquet",
            119_000_000,
        ),
        Download(
            "train-00002-of-00003.parquet",
            _OFFICEHOME + "train-00002-of-00003.parquet",
            791_000_000,
        ),
    ),
    "pacs": (
        Download(
            "train-00000-of-00001.parquet",
            _PACS + "train-00000-of-00001.parquet",
            191_395_900,
            "4fc041ee92eec6043fe6e2859e8bdd138e5f958bc621afd153879812cbe65ff5",
        ),
    ),
}

# Never downloaded: it is used where a user has put it in the data set's folder.
OFFICEHOME_ARCHIVE = Download(
    "OfficeHomeDataset_10072016.zip",
    "https://www.hemanthdv.org/officeHomeDataset.html",
    0,
    "b1c14819770c4448fd5b6d931031c91c",
)

DOMAINNET = {
    "clipart": (
        Download(
            "clipart.zip",
            _DOMAINNET + "groundtruth/clipart.zip",
            1_270_909_081,
            "f8f248a3e8bbc9868c523ae24e6601b4c2ad102afc60c0efeb4f3255df22354d",
        ),
        Download(
            "clipart_train.txt",
            _DOMAINNET + "domainnet/txt/clipart_train.txt",
            1_500_000,
            "affdadf5f95a7583e6b98030a3d35007e2613ee4dd942393c5a705ec2b429312",
        ),
        Download(
            "clipart_test.txt",
            _DOMAINNET + "domainnet/txt/clipart_test.txt",
            600_000,
            "62c8e36aaba1c41ad9e249099739707220a44c08f167b37ef420f34a31628a6b",
        ),
    ),
    "infograph": (
        Download(
            "infograph.zip",
            _DOMAINNET + "infograph.zip",
            4_338_659_804,
            "891e14f476317e97b6f06d6498c11d0a5b8d0c8b57210765ed9beb072da611fa",
        ),
        Download(
            "infograph_train.txt",
            _DOMAINNET + "domainnet/txt/infograph_train.txt",
            1_600_000,
            "36b44cbd41a2915e0dc73b4f4be8862a6f3c220f93c8d63fb2439beeae3aefda",
        ),
        Download(
            "infograph_test.txt",
            _DOMAINNET + "domainnet/txt/infograph_test.txt",
            700_000,
            "413cfa54ac92e7e6b242f4f09fbd9c8ace85c4deaf3cb6c81ff6b68264460136",
        ),
    ),
    "painting": (
        Download(
            "painting.zip",
            _DOMAINNET + "groundtruth/painting.zip",
            3_679_366_174,
            "fa47e6d405503ea0286cabd767f176bd30e988b63ddd7b9db16cf030c9770015",
        ),
        Download(
            "painting_train.txt",
            _DOMAINNET + "domainnet/txt/painting_train.txt",
            2_200_000,
            "f1da38d50a702fddf1329f85bc607d7a2abcae7e6aec75e1fd49cc1bd340d47b",
        ),
        Download(
            "painting_test.txt",
            _DOMAINNET + "domainnet/txt/painting_test.txt",
            900_000,
            "11472b13b5188e09f06918b12eebb660588c97a20e43e268d9b02e3e37eb8f97",
        ),
    ),
    "quickdraw": (
        Download(
            "quickdraw.zip",
            _DOMAINNET + "quickdraw.zip",
            459_920_701,
            "9f37df2a8c3733703dbb35ad9964202a65f675ca30137756457537536b485d84",
        ),
        Download(
            "quickdraw_train.txt",
            _DOMAINNET + "domainnet/txt/quickdraw_train.txt",
            5_400_000,
            "3a5edd3bc215772010eebc87f158707703dd7e48091d13b816af81326a9d1c0f",
        ),
        Download(
            "quickdraw_test.txt",
            _DOMAINNET + "domainnet/txt/quickdraw_test.txt",
            2_300_000,
            "2a00a60650a453c65c356da748fec54084a197272137c440e7d52d08947357bf",
        ),
    ),
    "real": (
        Download(
            "real.zip",
            _DOMAINNET + "real.zip",
            6_062_039_589,
            "d7fe010b430c5b510f85d657d38c4a1924822695fabea4fef57bd00dba251d63",
        ),
        Download(
            "real_train.txt",
            _DOMAINNET + "domainnet/txt/real_train.txt",
            5_400_000,
            "19d483256d24aef19e581b65eda8333fd918aef3eb733fe499ff384120e3a289",
        ),
        Download(
            "real_test.txt",
            _DOMAINNET + "domainnet/txt/real_test.txt",
            2_300_000,
            "2b3f75bcde309aeb5931292084b2162e936b5f189e3bb1ad716f0f74c460864c",
        ),
    ),
    "sketch": (
        Download(
            "sketch.zip",
            _DOMAINNET + "sketch.zip",
            2_633_992_926,
            "23a7dbae7016b343e934399beaa8a68728fb5e570ebe2c71df9b75cf91c499fc",
        ),
        Download(
            "sketch_train.txt",
            _DOMAINNET + "domainnet/txt/sketch_train.txt",
            2_100_000,
            "72f4bc6afa5702a1ccba800d0053c1427de87439dfaf246dbc9a2e71abfec54f",
        ),
        Download(
            "sketch_test.txt",
            _DOMAINNET + "domainnet/txt/sketch_test.txt",
            900_000,
            "3fb48fca18c507c4321f007c3f62b308ec232ff6928cbfe2af64e76ec366e840",
        ),
    ),
}
