use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::EntryType;
use tempfile::TempDir;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::*;
use crate::fetch::tree;

/// Entries are `(type, path, content or destination)`. The paths are written unchecked.
fn tar(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(kind, path, text) in entries {
        let is_link = kind.is_symlink() || kind.is_hard_link();
        let data = if is_link { "" } else { text };
        let mut header = header(path, data.len() as u64);
        header.set_entry_type(kind);
        if is_link {
            header.set_link_name_literal(text).unwrap();
        }
        header.set_cksum();
        builder.append(&header, data.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn header(path: &str, size: u64) -> tar::Header {
    let mut header = tar::Header::new_ustar();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_size(size);
    header.set_cksum();
    header
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(paths: &[&str]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for path in paths {
        writer.start_file(*path, SimpleFileOptions::default()).unwrap();
        writer.write_all(b"x").unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// The files of the repo that `archive` gives, or why it gives none.
fn outcome(archive: &[u8]) -> String {
    let scratch = TempDir::new().unwrap();
    let [packed, outside, raw, tidy] =
        ["packed", "outside", "raw", "tidy"].map(|name| scratch.path().join(name));
    fs::write(&packed, archive).unwrap();
    fs::create_dir(&outside).unwrap();
    let unpacked = unpack_or_fail(&packed, &raw);
    assert_eq!(outside.read_dir().unwrap().count(), 0, "it wrote outside its folder");
    if let Err(error) = unpacked {
        return error.to_string();
    }
    tree::tidy(&raw, &tidy).unwrap();
    let names: Vec<_> =
        tree::leaves(&tidy).unwrap().iter().map(|leaf| leaf.path.display().to_string()).collect();
    names.join(" ")
}

const FILE: EntryType = EntryType::Regular;
const LINK: EntryType = EntryType::Symlink;

#[test]
fn a_lone_top_folder_is_the_root() {
    let github =
        tar(&[(EntryType::XGlobalHeader, "pax_global_header", ""), (FILE, "r-1/a/b", "x")]);
    assert_eq!(outcome(&github), "a/b");
    assert_eq!(outcome(&gzip(&github)), "a/b");
    assert_eq!(outcome(&zip(&["r/a", "r\\b", "__MACOSX/r/._a"])), "a b");
    assert_eq!(outcome(&tar(&[(FILE, "./a/b", "x"), (FILE, "./c", "x")])), "a/b c");
    assert_eq!(outcome(&zip(&["alone"])), "alone");
}

#[test]
fn every_member_of_a_gzip_file_is_read_and_its_padding_is_not() {
    let whole = tar(&[(FILE, "a", "x"), (FILE, "b", "x")]);
    let (first, second) = whole.split_at(1024);
    assert_eq!(outcome(&[gzip(first), gzip(second), vec![0; 100]].concat()), "a b");
}

#[test]
fn a_file_that_was_packed_twice_keeps_its_content() {
    let scratch = TempDir::new().unwrap();
    let [packed, raw] = ["packed", "raw"].map(|name| scratch.path().join(name));
    fs::write(&packed, tar(&[(FILE, "a", "x"), (EntryType::Link, "./a", "a")])).unwrap();
    unpack_or_fail(&packed, &raw).unwrap();
    assert_eq!(fs::read(raw.join("a")).unwrap(), b"x");
}

#[test]
fn an_entry_cannot_leave_the_folder() {
    assert_eq!(
        outcome(&tar(&[(FILE, "../outside/a", "x")])),
        "its entry ../outside/a leads out of the archive"
    );
    assert_eq!(
        outcome(&zip(&["a/../../outside/a"])),
        "its entry a/../../outside/a leads out of the archive"
    );
    assert_eq!(
        outcome(&tar(&[(EntryType::Link, "a", "../packed")])),
        "its entry ../packed leads out of the archive"
    );
    assert!(safe(Path::new("/a")).is_err());
    for through_the_link in [(FILE, "door/a", "x"), (LINK, "door/a", "x")] {
        let archive = tar(&[(LINK, "door", "../outside"), through_the_link]);
        assert_eq!(outcome(&archive), "a link has the name of another entry");
    }
}

#[test]
fn only_links_within_the_repo_are_kept() {
    let archive = tar(&[
        (FILE, "r/a", "x"),
        (EntryType::Link, "r/hard", "r/a"),
        (LINK, "r/d/soft", "../a"),
        (LINK, "r/out", "../packed"),
        (LINK, "r/dangling", "none"),
        (FILE, "r/.git/config", "x"),
    ]);
    assert_eq!(outcome(&archive), "a d/soft hard");
}

#[test]
fn an_archive_past_a_limit_is_refused() {
    assert_eq!(
        outcome(header("big", ARCHIVE_BYTES + 1).as_bytes()),
        "its content is larger than 512 MiB"
    );
    let mut long = tar::Builder::new(Vec::new());
    let mut empty = tar::Header::new_gnu();
    empty.set_size(0);
    long.append_data(&mut empty, "a".repeat(PATH_BYTES + 1), io::empty()).unwrap();
    assert_eq!(outcome(&long.into_inner().unwrap()), "it has a path of more than 4096 bytes");
    let many = header("a", 0).as_bytes().repeat(ARCHIVE_ENTRIES + 1);
    assert_eq!(outcome(&many), "it has more than 100000 entries");
    let deep = Vec::from_iter((0..1000).map(|top| format!("{top}/{}f", "d/".repeat(100))));
    let deep = Vec::from_iter(deep.iter().map(String::as_str));
    assert_eq!(outcome(&zip(&deep)), "it has more than 100000 entries");
    let claim = [&b"PK\x03\x04PK\x06\x06"[..], &[0; 28], &5_000_000_u64.to_le_bytes()].concat();
    assert_eq!(outcome(&claim), "it has more than 100000 entries");
    assert_eq!(
        outcome(&zip(&[&"a".repeat(PATH_BYTES + 1)])),
        "it has a path of more than 4096 bytes"
    );
}

#[test]
fn what_is_no_archive_is_named() {
    assert_eq!(outcome(b"\n<!DOCTYPE html>"), "it is an HTML page");
    assert_eq!(outcome(b"version https://git-lfs.github.com/spec/v1"), "it is a Git LFS pointer");
    let whole = gzip(&tar(&[(FILE, "a", "x")]));
    assert_eq!(outcome(&whole[..whole.len() - 4]), "unexpected end of file");
}
