from types import SimpleNamespace

import numpy as np
import pytest

import covey
from covey import DataWarning, InputError
from covey.crowd.detections import as_detections

VISDRONE = ["pedestrian", "people", "bicycle", "car", "van", "bus"]
OPEN_IMAGES = [
    *("Person", "Man", "Woman", "Girl", "Human face", "Human arm", "Human hair", "Human head"),
    *("Snowman", "Personal care", "Cassette player", "Pedestrian crossing", "no person"),
]


def apart(count):
    return np.array([[30 * n, 0, 30 * n + 20, 60] for n in range(count)], float)


def ultralytics(names, labels, boxes):
    classes = np.array([names.index(label) for label in labels], float)
    found = SimpleNamespace(xyxy=boxes, cls=classes, id=None)
    return SimpleNamespace(names=dict(enumerate(names)), boxes=found, orig_shape=(480, 640))


def supervision(names, labels, boxes):
    classes = np.array([names.index(label) for label in labels])
    return SimpleNamespace(xyxy=boxes, class_id=classes, data={"class_name": np.array(labels)})


def count(given, person_class=None):
    return len(as_detections(given, None, person_class).people().places)


@pytest.mark.parametrize("make", [ultralytics, supervision])
@pytest.mark.parametrize(
    ("names", "labels", "person_class", "people"),
    [
        (VISDRONE, ["pedestrian", "car", "car", "bus"], None, 1),
        (VISDRONE, ["pedestrian", "people", "car"], None, 2),
        (VISDRONE, ["pedestrian", "car", "car", "bus"], "Car, 5", 3),
        (["person", "head"], ["person", "head"], None, 1),
        (["person", "head"], ["person", *["head"] * 9], None, 9),
        (OPEN_IMAGES, ["Person", *OPEN_IMAGES[4:]], None, 1),
        (OPEN_IMAGES, ["Man", "Woman", "Girl"], None, 3),
        (["LABEL_0", "LABEL_1"], ["LABEL_0", "LABEL_1", "LABEL_1"], None, 1),
    ],
)
def test_one_rule_says_who_is_a_person(make, names, labels, person_class, people):
    assert count(make(names, labels, apart(len(labels))), person_class) == people


@pytest.mark.parametrize("make", [ultralytics, supervision])
def test_someone_found_under_two_classes_counts_once(make):
    boxes = np.r_[apart(2), apart(2) + 1]
    assert count(make(OPEN_IMAGES, ["Person", "Person", "Man", "Person"], boxes)) == 3


def test_a_detector_of_heads_gives_heads():
    found = as_detections([ultralytics(["head"], ["head"], apart(1))])
    assert (found.kind, found.places.tolist(), found.size) == ("heads", [[10, 30]], (640, 480))


def test_a_models_lone_class_is_people_but_a_frames_is_not():
    assert count(ultralytics(["item"], ["item"], apart(1))) == 1
    with pytest.warns(DataWarning, match="class car are not counted"):
        assert count(supervision(VISDRONE, ["car"], apart(1))) == 0
    with pytest.raises(InputError, match=r"no class for a person\. It has 0 cat, 1 dog"):
        count(ultralytics(["cat", "dog"], ["cat"], apart(1)))
    with pytest.raises(InputError, match="no class persn"):
        count(ultralytics(VISDRONE, ["car"], apart(1)), "persn")


def test_class_numbers_without_names():
    def numbered(*classes):
        return SimpleNamespace(xyxy=apart(len(classes)), class_id=np.array(classes), data={})

    assert count(numbered(0, 2, 2)) == 1
    assert count(numbered(1, 1, 3), person_class=1) == 2
    with pytest.warns(DataWarning, match="class 1 are not counted"):
        assert "unnamed classes" in as_detections(numbered(1, 1, 3)).doubt


def test_detections_of_the_wrong_width_are_refused():
    with pytest.raises(covey.InputError, match=r"heads must be \(n, 2\), not \(3, 1\)"):
        covey.Monitor().update(covey.Detections(np.zeros((3, 1)), kind="heads"), 0)
