//! Encryption of what is stored.
//!
//! A sealed value is a zero byte, the key's id (8 bytes), a random salt (16 bytes), and then AES-256-GCM under a key that
//! HMAC-SHA-256 derives from the salt. So no nonce is used twice, however many values one key seals. A file has the same
//! header, and many segments after it. JSON never begins with a zero, so plain and sealed values can lie side by side.
//!
//! The last two bytes of an id check the first six, so that damage, such as a zeroed page, is not taken for a missing key.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::{digest, hmac, rand};
use serde::Serialize;
use serde::de::DeserializeOwned;
use triwire_core::{Error, ErrorKind, Result};

use crate::{StoreError, StoreResult};

const SHORTEST_KEY: usize = 32;
/// The zero and the key's id.
const PREFIX_BYTES: usize = 9;

/// The keys that encrypt a store's content. The first one writes, and all of them read. With none, nothing is encrypted.
///
/// ```
/// let keys = triwire_store::Keyring::new(["32 or more random bytes, as text or not"])?;
/// assert!(keys.writer_id().is_some());
/// # Ok::<(), triwire_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Keyring {
    keys: Arc<[Key]>,
    must_be_in_use: bool,
}

struct Key {
    prefix: [u8; PREFIX_BYTES],
    secret: hmac::Key,
}

/// Seals or opens the segments of one value.
#[derive(Debug)]
pub struct Cipher(LessSafeKey);

impl Keyring {
    /// A keyring of these secrets. One that is text counts without its byte-order mark and the space around it.
    ///
    /// # Errors
    /// If one is shorter than 32 bytes.
    pub fn new(secrets: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Self> {
        Self::of(secrets.into_iter().map(|secret| Key::new(secret.as_ref())))
    }

    /// A keyring of the secrets in these files, one to a file.
    ///
    /// # Errors
    /// If a file cannot be read, is too short, or holds more than a key. The message names it.
    pub fn from_files(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let read = |path: &Path| {
            let about = |cause: &dyn std::error::Error| Error::caused_by(ErrorKind::Setup, path.display(), cause);
            let content = std::fs::read(path).map_err(|cause| about(&cause))?;
            check_key_file(&content).and_then(|()| Key::new(&content)).map_err(|cause| about(&cause))
        };
        Self::of(paths.into_iter().map(|path| read(path.as_ref())))
    }

    fn of(keys: impl Iterator<Item = Result<Key>>) -> Result<Self> {
        Ok(Self { keys: keys.collect::<Result<_>>()?, must_be_in_use: false })
    }

    /// The same keys for a store that must be left as it is: one that does not use the first yet refuses them.
    #[must_use]
    pub fn already_in_use(self) -> Self {
        Self { must_be_in_use: true, ..self }
    }

    /// The id of the key that writes, which tells nothing of the key. `None` if there is no key.
    pub fn writer_id(&self) -> Option<String> {
        self.keys.first().map(Key::id)
    }
}

#[doc(hidden)] // For our stores of tasks and of files.
impl Keyring {
    /// How many bytes come before a sealed value's segments.
    pub const HEADER_BYTES: usize = PREFIX_BYTES + 16;

    /// What every value that it seals begins with. It is empty if there is no key.
    pub fn prefix(&self) -> &[u8] {
        self.keys.first().map_or(&[], |key| &key.prefix)
    }

    /// Checks that it has each of the keys with these ids.
    ///
    /// # Errors
    /// One that names the first that is missing.
    pub fn check(&self, needed: impl IntoIterator<Item = String>) -> StoreResult<()> {
        let needed = Vec::from_iter(needed);
        if let Some(missing) = needed.iter().find(|id| self.keys.iter().all(|key| key.id() != **id)) {
            return Err(self.lacks(missing));
        }
        match self.writer_id() {
            Some(id) if self.must_be_in_use && !needed.contains(&id) => {
                Err(StoreError::failed(format!("it is not encrypted with the key {id}")))
            }
            _ => Ok(()),
        }
    }

    /// Encrypts a value, if there is a key.
    pub fn seal(&self, mut plain: Vec<u8>) -> Vec<u8> {
        let Some((header, cipher)) = self.begin_sealing() else { return plain };
        cipher.seal(0, true, &mut plain);
        [&header[..], &plain].concat()
    }

    /// Decrypts a value, if it is sealed.
    ///
    /// # Errors
    /// [`StoreError::Damaged`] if it was changed. A missing key is no damage, and gives [`StoreError::Failed`].
    pub fn open<'a>(&self, stored: &'a [u8]) -> StoreResult<Cow<'a, [u8]>> {
        if stored.first() != Some(&0) {
            return Ok(stored.into());
        }
        let cipher = self.begin_opening(stored)?;
        let mut content = stored[Self::HEADER_BYTES..].to_vec();
        cipher.open(0, true, &mut content)?;
        Ok(content.into())
    }

    /// The same value under the key that writes. `None` if it is under that already.
    ///
    /// # Errors
    /// As [`Keyring::open`].
    pub fn reseal(&self, stored: &[u8]) -> StoreResult<Option<Vec<u8>>> {
        if stored.starts_with(self.prefix()) {
            return Ok(None);
        }
        Ok(Some(self.seal(self.open(stored)?.into_owned())))
    }

    /// A value's JSON, [sealed](Keyring::seal).
    ///
    /// # Panics
    /// If the value cannot be JSON. No type of the protocol is like that.
    pub fn write_json(&self, value: &impl Serialize) -> Vec<u8> {
        self.seal(serde_json::to_vec(value).expect("protocol values have only strings as keys"))
    }

    /// Reads what [`Keyring::write_json`] wrote.
    ///
    /// # Errors
    /// As [`Keyring::open`], and [`StoreError::Damaged`] if it is not a `T`.
    pub fn read_json<T: DeserializeOwned>(&self, stored: &[u8]) -> StoreResult<T> {
        serde_json::from_slice(&self.open(stored)?).map_err(StoreError::damaged)
    }

    /// The header and the cipher of a new value, if there is a key.
    pub fn begin_sealing(&self) -> Option<([u8; Self::HEADER_BYTES], Cipher)> {
        let key = self.keys.first()?;
        let mut header = [0; Self::HEADER_BYTES];
        let (prefix, salt) = header.split_at_mut(PREFIX_BYTES);
        prefix.copy_from_slice(&key.prefix);
        rand::fill(salt).expect("the system gives random bytes");
        Some((header, key.cipher(&header)))
    }

    /// The cipher of the value that begins with these bytes.
    ///
    /// # Errors
    /// As [`Keyring::open`].
    pub fn begin_opening(&self, start: &[u8]) -> StoreResult<Cipher> {
        let header = start.get(..Self::HEADER_BYTES).ok_or_else(|| StoreError::damaged("an encrypted value is cut"))?;
        let id = &header[1..PREFIX_BYTES];
        match self.keys.iter().find(|key| header.starts_with(&key.prefix)) {
            Some(key) => Ok(key.cipher(header)),
            None if header.starts_with(&prefix_of(id)) => Err(self.lacks(&hex::encode(id))),
            None => Err(StoreError::damaged("a value is neither JSON nor encrypted")),
        }
    }

    fn lacks(&self, id: &str) -> StoreError {
        let given =
            if self.keys.is_empty() { "no key was given" } else { "that is not among the keys that were given" };
        StoreError::failed(format!("it is encrypted with the key {id}, and {given} (--encryption-key)"))
    }
}

impl Key {
    fn new(secret: &[u8]) -> Result<Self> {
        let secret =
            str::from_utf8(secret).map_or(secret, |text| text.trim_start_matches('\u{feff}').trim().as_bytes());
        if secret.len() < SHORTEST_KEY {
            return Err(Error::setup("an encryption key needs 32 random bytes; `openssl rand -base64 32` makes one"));
        }
        let secret = hmac::Key::new(hmac::HMAC_SHA256, secret);
        Ok(Self { prefix: prefix_of(hmac::sign(&secret, b"id").as_ref()), secret })
    }

    fn id(&self) -> String {
        hex::encode(&self.prefix[1..])
    }

    fn cipher(&self, header: &[u8]) -> Cipher {
        let key = UnboundKey::new(&AES_256_GCM, hmac::sign(&self.secret, header).as_ref());
        Cipher(LessSafeKey::new(key.expect("SHA-256 gives as many bytes as AES-256 takes")))
    }
}

impl Cipher {
    /// How many bytes sealing adds to a segment.
    pub const TAG_BYTES: usize = 16;

    /// Encrypts the segment with this index in place.
    pub fn seal(&self, index: u64, is_last: bool, segment: &mut Vec<u8>) {
        let sealed = self.0.seal_in_place_append_tag(nonce(index, is_last), Aad::empty(), segment);
        sealed.expect("a segment is far below AES-GCM's limit");
    }

    /// Decrypts it in place.
    ///
    /// # Errors
    /// [`StoreError::Damaged`] if it was changed or moved, or the value was cut after it.
    pub fn open(&self, index: u64, is_last: bool, segment: &mut Vec<u8>) -> StoreResult<()> {
        let opened = self.0.open_in_place(nonce(index, is_last), Aad::empty(), segment);
        let length = opened.map_err(|_| StoreError::damaged("an encrypted value was changed"))?.len();
        segment.truncate(length);
        Ok(())
    }
}

/// The zero, the first six of these bytes, and their check.
fn prefix_of(bytes: &[u8]) -> [u8; PREFIX_BYTES] {
    let mut prefix = [0; PREFIX_BYTES];
    prefix[1..7].copy_from_slice(&bytes[..6]);
    prefix[7..].copy_from_slice(&digest::digest(&digest::SHA256, &bytes[..6]).as_ref()[..2]);
    prefix
}

/// Whatever else a file held would be part of the key, and tidying it away would lock the store.
fn check_key_file(content: &[u8]) -> Result<()> {
    match (content, str::from_utf8(content)) {
        ([0xff, 0xfe, _, 0, _, 0, ..], _) => Err(Error::setup("it is UTF-16; save it as UTF-8")),
        (_, Ok(text)) if text.trim().contains(char::is_whitespace) => {
            Err(Error::setup("it must hold only the key, as one word; `openssl rand -base64 32` makes one"))
        }
        _ => Ok(()),
    }
}

fn nonce(index: u64, is_last: bool) -> Nonce {
    let mut nonce = [0; 12];
    nonce[..8].copy_from_slice(&index.to_be_bytes());
    nonce[11] = is_last.into();
    Nonce::assume_unique_for_key(nonce)
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.keys.iter().map(Key::id)).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "0123456789abcdef0123456789abcdef";

    #[test]
    fn a_key_is_the_same_however_its_file_was_saved() {
        let saved = [SECRET.into(), format!("{SECRET}\n"), format!("\u{feff}{SECRET}\r\n")];
        let ids = saved.map(|secret| Keyring::new([secret]).unwrap().writer_id().unwrap());
        assert_eq!(ids, ["606c7f91cbd18dc6"; 3]);
        assert!(Keyring::new(["short\n"]).unwrap_err().message().contains("32 random bytes"));
        assert!(
            check_key_file(format!("\u{feff}{SECRET}\r\n").as_bytes()).is_ok() && check_key_file(&[200; 32]).is_ok()
        );
        let in_utf16 = format!("\u{feff}{SECRET}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for wrong in [format!("# the key\n{SECRET}").into_bytes(), format!("{SECRET}\n{SECRET}").into_bytes(), in_utf16]
        {
            assert!(check_key_file(&wrong).is_err());
        }
    }

    #[test]
    fn a_value_that_was_stored_with_this_format_opens() {
        let stored =
            hex::decode("00606c7f91cbd18dc6000102030405060708090a0b0c0d0e0fd790ee998dbb81e04885d150b71e7e2b226b")
                .unwrap();
        assert_eq!(*Keyring::new([SECRET]).unwrap().open(&stored).unwrap(), *b"{}");
    }

    #[test]
    fn a_change_is_damage_and_a_missing_key_is_not() {
        let keys = Keyring::new([SECRET]).unwrap();
        let sealed = keys.seal(b"{}".into());
        assert_ne!(sealed, keys.seal(b"{}".into()));
        for place in 1..sealed.len() {
            let mut changed = sealed.clone();
            changed[place] ^= 1;
            assert!(matches!(keys.open(&changed), Err(StoreError::Damaged(_))));
            assert!(matches!(keys.open(&sealed[..place]), Err(StoreError::Damaged(_))));
        }
        assert!(matches!(Keyring::default().open(&sealed), Err(StoreError::Failed(_))));
        assert!(matches!(Keyring::default().open(&[0; 100]), Err(StoreError::Damaged(_))));
    }
}
