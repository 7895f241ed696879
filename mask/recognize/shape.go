package recognize

// A class is a set of kinds of bytes. Each kind has a byte of its own, so that
// one addition counts them all.
type class uint64

const (
	lowerClass class = 0xff << (8 * iota)
	upperClass
	digitClass
	joinerClass // joins the words of an identifier
	blankClass
	symbolClass

	letterClasses       = lowerClass | upperClass
	ones          class = 0x010101010101
)

// units has a count of one for each byte's kind.
var units = func() (table [256]class) {
	for c := range table {
		switch {
		case lower[c]:
			table[c] = ones & lowerClass
		case upper[c]:
			table[c] = ones & upperClass
		case digit[c]:
			table[c] = ones & digitClass
		case blank[c]:
			table[c] = ones & blankClass
		case oneOf(byte(c), "_-."):
			table[c] = ones & joinerClass
		default:
			table[c] = ones & symbolClass
		}
	}
	return table
}()

// A shape sums up the start of a value, which tells as much as the whole.
type shape struct {
	counts class
	size   int
	breaks int // neighbours that no word has: a digit and a letter, or a capital after a small letter
}

func shapeOf(text []byte) shape {
	text = upTo(text, 128)
	sh := shape{size: len(text)}
	var last class
	for _, c := range text {
		unit := units[c]
		sh.counts += unit
		if unit != last && (unit|last)&^(letterClasses|digitClass) == 0 && last != 0 && (last != ones&upperClass || unit != ones&lowerClass) {
			sh.breaks++
		}
		last = unit
	}
	return sh
}

func (sh shape) has(c class) bool    { return sh.counts&c != 0 }
func (sh shape) only(c class) bool   { return sh.counts&^c == 0 }
func (sh shape) count(one class) int { return int(sh.counts & one / (ones & one)) }

const shortestRandom = 16

// random tells generated text from identifiers, whose words are longer and
// have fewer capitals.
func (sh shape) random() bool {
	switch {
	case sh.size < shortestRandom || sh.breaks < 3:
		return false
	case min(sh.count(lowerClass), sh.count(upperClass))*4 > sh.size:
		return true
	}
	return sh.has(digitClass) && sh.breaks*6 >= min(sh.size, 48)
}

// noise knows WordPress's salts, any part of which may look like anything.
func (sh shape) noise() bool {
	return sh.size == 64 && sh.count(symbolClass) >= 6 && sh.count(upperClass) >= 8 && sh.count(lowerClass) <= 32 &&
		sh.count(blankClass) <= 4 && sh.breaks >= 3
}

// plain tells whether a value is words or a short number.
func (sh shape) plain() bool {
	const longestNumber = 5
	if !sh.has(letterClasses) {
		return sh.size <= longestNumber
	}
	return sh.only(letterClasses|joinerClass|blankClass) && !sh.random()
}
