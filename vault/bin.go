package vault

import "cofre/internal/lazyregexp"

var binName = lazyregexp.New(`(?i)^(recycle bin|lixeira|reciclagem|papelera( de reciclaje)?|corbeille|papierkorb|cestino|prullenbak|корзина|回收站|ゴミ箱)$`)

// IsBinName reports whether a group is named as KeePassXC names its recycle bin. Neither the
// Secret Service nor an export marks the bin in any other way.
func IsBinName(group string) bool { return binName().MatchString(group) }
