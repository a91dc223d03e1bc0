"""The class names that each dataset's authors gave, in label order."""

from string import ascii_lowercase, ascii_uppercase, digits


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


FASHION_MNIST = _names("T-shirt/top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot")
KMNIST = _names("o, ki, su, tsu, na, ha, ma, ya, re, wo")
EMNIST_ALL = digits + ascii_uppercase + ascii_lowercase
EMNIST_MERGED = digits + ascii_uppercase + "abdefghnqrt"  # the other letters look alike in both cases
CIFAR10 = _names("airplane, automobile, bird, cat, deer, dog, frog, horse, ship, truck")
STL10 = _names("airplane, bird, car, cat, deer, dog, horse, monkey, ship, truck")
CIFAR100 = _names(
    """apple, aquarium_fish, baby, bear, beaver, bed, bee, beetle, bicycle, bottle, bowl, boy, bridge, bus,
    butterfly, camel, can, castle, caterpillar, cattle, chair, chimpanzee, clock, cloud, cockroach, couch,
    crab, crocodile, cup, dinosaur, dolphin, elephant, flatfish, forest, fox, girl, hamster, house, kangaroo,
    keyboard, lamp, lawn_mower, leopard, lion, lizard, lobster, man, maple_tree, motorcycle, mountain, mouse,
    mushroom, oak_tree, orange, orchid, otter, palm_tree, pear, pickup_truck, pine_tree, plain, plate, poppy,
    porcupine, possum, rabbit, raccoon, ray, road, rocket, rose, sea, seal, shark, shrew, skunk, skyscraper,
    snail, snake, spider, squirrel, streetcar, sunflower, sweet_pepper, table, tank, telephone, television,
    tiger, tractor, train, trout, tulip, turtle, wardrobe, whale, willow_tree, wolf, woman, worm"""
)
CIFAR100_COARSE = _names(
    """aquatic_mammals, fish, flowers, food_containers, fruit_and_vegetables, household_electrical_devices,
    household_furniture, insects, large_carnivores, large_man-made_outdoor_things,
    large_natural_outdoor_scenes, large_omnivores_and_herbivores, medium_mammals, non-insect_invertebrates,
    people, reptiles, small_mammals, trees, vehicles_1, vehicles_2"""
)
