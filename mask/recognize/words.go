package recognize

import (
	"strings"

	"cofre/mask/match"
)

// A grade is how strongly a name says that its value is secret.
type grade uint8

const (
	public   grade = iota
	anyKey         // most keys open nothing: the value must be random, and no digest
	anyToken       // the value must be random
	secret         // the value must be more than a plain word
	password       // anything goes
)

// A role is what a word does in a name, or as a value.
type role uint32

const (
	leads     role = 1 << iota // what follows only says whose it is: SENHA_BANCO
	confirms                   // before a stem, makes it secret: api_key
	denies                     // before a stem, makes it public: public_key
	sorts                      // before a vague stem, makes it public: host_key, but not HOST_PASSWORD
	describes                  // after a stem, makes it public: password_file
	qualifies                  // after a stem, changes nothing: password_prod
	labels                     // introduces a name whose value comes later
	declares                   // introduces a name and its value: export
	directs                    // as a whole name, needs only a blank before its value
	scheme                     // comes before the credentials in a header
	setting                    // as a value, is no secret
	prose                      // shows a value to be a sentence
	invites                    // shows a value to be an instruction to fill it in
	announces                  // comes before the value in a sentence
	jar                        // as a stem, holds cookies
)

type meaning struct {
	grade grade // of a stem
	role  role
}

// vocabulary is every word that means something. The ones with a grade are
// stems, and are found also at the end of another word, as in PGPASSWORD.
var vocabulary = []struct {
	meaning
	words string
}{
	{meaning{grade: password}, "pass password passwd passphrase passcode passwort passwordhash masterauth psk pwd _pw rootpw bindpw authtok pswd passe kennwort wachtwoord motdepasse"},
	{meaning{password, leads}, "senha contraseña contraseÑa contrasena contrasenha contrasenya"},
	{meaning{grade: secret}, "secret secretkey apikey accesskey privatekey passwordsalt authorization authkey privkey pskvalue secretid rocommunity rwcommunity"},
	{meaning{secret, leads}, "segredo secreto clave"},
	{meaning{anyToken, leads}, "chave llave"},
	{meaning{grade: anyToken}, `token tokens salt pepper auth bearer credential credentials cred creds secrets passwords phpsessid
		pw sk psw jwt private community encrypt signing seed totp`},
	{meaning{anyToken, jar}, "cookie"},
	{meaning{grade: anyKey}, "key keys"},

	{meaning{role: confirms}, `api app access account admin application auth basic bot client consumer crypt deploy
		encryption hmac jwt license licence master nonce preshared priv private redis refresh secret service
		shared signing subscription vault webhook`},
	{meaning{role: denies}, `recv allow ask by change com enable empty existing fastcgi first forgot grpc has hide is mon multi next no
		pub public publishable scgi second show skip sur use uses using uwsgi with without`},
	{meaning{role: sorts}, "sig cache continuation csrf foreign gpg host idempotency page partition pgp primary routing site sort xsrf"},
	{meaning{role: describes}, `age algo algorithm arn arquivo archivo attempts attr attribute authentication backend bits cache const
		caminho changed chars class cmd column command count days dir directory domain driver enabled encoding encryption endpoint env
		error expiration expire expired expires expiry field file filename fingerprint format header helper hint host id ids
		interval label len length lifetime limit location max maxima message method min minima minimo mode name names
		namespace param path pattern placeholder plugin policy port prefix primaria prompt regexp provider pub public publica pública ref regex required reset
		rounds ruta scheme server size source store strength tamanho timeout title ttl type uri url user username users validators var version`},
	{meaning{role: qualifies}, `admin again b base confirm confirmation data db dev development digest hash hex key live local new old
		plain previous prod production raw root secreta staging string test value`},
	{meaning{role: labels}, "id key name parameterkey type variable"},
	{meaning{role: declares}, "addheader arg env option environment export fastcgiparam local proxysetheader readonly set setenv uwsgiparam x"},
	{meaning{role: directs}, "authpass authtoken bindpw insecurepassword keypass masterauth requirepass rocommunity rootpw rwcommunity storepass"},
	{meaning{role: announces}, "and as es is ist md to"},
	{meaning{role: scheme}, "apikey basic bearer bot digest negotiate ntlm token"},
	{meaning{role: setting}, `always any ask auto bool boolean bytes compat default disabled empty enabled false files filtered hashed
		hidden int masked na never nil no none null nullable number obligatoria obrigatória off ok omitted on optional prompt redacted removed required requisite
		sometimes str string sufficient text todo true undefined unset value xxx yes`},
	{meaning{role: prose}, `and are be bytes cannot de do does es esta for from if is la must não not of or should that the this to
		use was when will with you`},
	{meaning{role: prose | invites}, "aqui aquí digite enter here incorrect incorreta insert invalid inválida please put replace su sua tu wrong your"},
}

// shortStemEnds lengthen a stem that is too short to be a keyword. Each costs a
// comparison wherever the stem occurs.
const shortStemEnds = `=:"' `

func nameAnchors() []string {
	anchors := []string{"_key", "key>", "key\t", "pw\":", "pw':", "pw =", "pw: ", " pw=", "_pw\n", "_pw\r", "_sk="}
	for _, row := range vocabulary {
		for word := range strings.FieldsSeq(row.words) {
			switch {
			case row.grade == public:
			case len(word) >= match.MinKeywordLength:
				anchors = append(anchors, word)
			case len(word) == match.MinKeywordLength-1:
				for _, end := range shortStemEnds {
					anchors = append(anchors, word+string(end))
				}
			}
		}
	}
	return anchors
}

// A lexicon is the vocabulary by the hashes of its words, with open addressing.
// A map of strings would need each word copied to fold its case.
type lexicon [1 << lexiconBits]struct {
	hash uint64
	meaning
}

const lexiconBits = 11

func newLexicon() (l lexicon) {
	for _, row := range vocabulary {
		for word := range strings.FieldsSeq(row.words) {
			hash := hashWord([]byte(word))
			entry := &l[l.slot(hash)]
			entry.hash, entry.grade, entry.role = hash, max(entry.grade, row.grade), entry.role|row.role
		}
	}
	return l
}

// hashWord looks only at letters, and not at their case.
func hashWord(word []byte) (hash uint64) {
	for _, c := range word {
		if letter[c] {
			hash = hash*257 + uint64(c|0x20)
		}
	}
	return hash
}

func (l *lexicon) slot(hash uint64) uint64 {
	slot := hash * 0x9e3779b97f4a7c15 >> (64 - lexiconBits)
	for l[slot].hash != hash && l[slot].hash != 0 {
		slot = (slot + 1) % uint64(len(l))
	}
	return slot
}

func (l *lexicon) lookup(word []byte) meaning { return l[l.slot(hashWord(word))].meaning }

func (l *lexicon) is(word []byte, r role) bool { return l.lookup(word).role&r != 0 }

// wordEnd returns the end of the word that starts at at, in any of snake_case,
// camelCase and CAPITALS.
func wordEnd(text []byte, at int) int {
	end := upper.skip(text, at)
	if end-at > 1 && peek(text, end) < 0x80 {
		if lower[peek(text, end)] && end-at > 2 {
			return end - 1
		}
		return end
	}
	if end-at > 1 {
		return letter.skip(text, end)
	}
	return lower.skip(text, end)
}

// wordBefore returns the word that ends at at, or at a separator just before.
func wordBefore(text []byte, at int) []byte {
	const longest = 16
	if c := peek(text, at-1); c == '_' || c == '-' || c == '.' {
		at--
	}
	start := lower.back(text, at, longest)
	if start == at {
		return text[upper.back(text, at, longest):at]
	}
	return text[upper.back(text, start, 1):at]
}
