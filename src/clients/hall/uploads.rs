//! Uploads at the hall: reading a receipt, and finding an upload again by its hash.

use serde_json::Value;

use super::{Hall, HallFile, dialect_error};
use crate::{clients::ReadBack, error::Result, files::sha256, json, net::Call};

impl Hall {
    /// The id in the reply to an upload. The receipt may be the reply itself, or be wrapped in it.
    pub fn id_in_receipt(&self, reply: &Value) -> Option<Value> {
        let upload_id = &self.dialect().files.upload_id;
        let wrapped = json::entries(reply).map(|(_, value)| value);
        let mut receipts = std::iter::once(reply).chain(wrapped);

        receipts
            .find_map(|receipt| upload_id.find(receipt))
            .cloned()
    }

    /// The id of an earlier upload of this file, if the hall lists one.
    pub async fn find_upload(
        &self,
        uploads_path: &str,
        name: &str,
        bytes: &[u8],
    ) -> Result<Option<Value>> {
        let ReadBack::Landed(upload) = self.read_upload_back(uploads_path, name, bytes).await?
        else {
            return Ok(None);
        };

        // Only here is a plain `id` sure to be the upload's. In a reply, it may be the task's.
        let id = self.dialect().files.upload_id.find(&upload);
        match id.or_else(|| upload.get("id")) {
            Some(id) => Ok(Some(id.clone())),
            None => Err(dialect_error("the upload has no id", &upload, "upload_id")),
        }
    }

    /// Looks for an upload with the file's hash, whose name and size do not differ from the file's.
    pub(super) async fn read_upload_back(
        &self,
        uploads_path: &str,
        name: &str,
        bytes: &[u8],
    ) -> Result<ReadBack> {
        let hash = sha256(bytes);
        let mut read_back = ReadBack::Untouched;

        for upload in self.list_uploads(uploads_path).await? {
            let file = HallFile::parse(&upload, self.dialect());
            let has_name = self.dialect().files.name.find(&upload).is_some();

            let has_other_name = has_name && file.name != name;
            let has_other_size = file.size.is_some_and(|size| size != bytes.len() as u64);
            if has_other_name || has_other_size {
                continue;
            }

            match file.sha256 {
                Some(listed_hash) if listed_hash == hash => return Ok(ReadBack::Landed(upload)),
                Some(_) => {}
                // This may be the file, or an earlier version of it.
                None => read_back = ReadBack::Inconclusive,
            }
        }

        Ok(read_back)
    }

    async fn list_uploads(&self, uploads_path: &str) -> Result<Vec<Value>> {
        let reply = self.http.json(&Call::get(uploads_path)).await?;

        let list = self.dialect().files.upload_list.find(&reply);
        match list.unwrap_or(&reply) {
            Value::Array(uploads) => Ok(uploads.clone()),
            // An empty list may be null, or be left out.
            Value::Object(fields) if fields.values().all(Value::is_null) => Ok(Vec::new()),
            _ => {
                let problem = "the uploads cannot be listed";
                Err(dialect_error(problem, &reply, "upload_list"))
            }
        }
    }
}
