//! The account that a token belongs to, and requests that may be made only as one account.
//!
//! The token that replaces a refused one may be another account's. That account has other events,
//! perhaps with the same ids.

use bytes::Bytes;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::{Hall, STATE_PATH, dialect_error};
use crate::{
    error::{Error, Result},
    net::Call,
};

/// The account at the hall that a token belongs to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub id: String,
    pub name: String,
    pub credits: Option<String>,
}

/// A token, and the account that the hall named for it.
pub(super) struct TokenOwner {
    token: SecretString,
    account_id: String,
}

impl Hall {
    /// Asks the hall whose token this is.
    pub async fn account(&self) -> Result<Account> {
        self.ask_for_account(&Call::get(STATE_PATH)).await
    }

    /// Like `Http::fetch`, but only ever with a token of this account.
    pub(super) async fn fetch_as(&self, account_id: &str, call: &Call) -> Result<Bytes> {
        let mut call = call.clone();
        call.token = Some(self.token_of(account_id).await?);
        let result = self.http.fetch(&call).await;

        if !self.has_new_token_after(&call, &result).await {
            return result;
        }

        call.token = Some(self.token_of(account_id).await?);
        self.http.fetch(&call).await
    }

    /// Whether the hall refused the call's token, and the token's source has another.
    async fn has_new_token_after<T>(&self, call: &Call, result: &Result<T>) -> bool {
        if !result.as_ref().is_err_and(Error::needs_token) {
            return false;
        }

        let refused = call.token.as_ref();
        self.http.token.find_replacement(refused).await.is_some()
    }

    /// The current token. Fails if it is not this account's.
    async fn token_of(&self, account_id: &str) -> Result<SecretString> {
        let token = self.http.token.get().await?;
        let is_current = |owner: &TokenOwner| owner.token.expose_secret() == token.expose_secret();

        let mut last_owner = self.token_owner.lock().await;
        let owner = match &mut *last_owner {
            Some(owner) if is_current(owner) => owner,
            outdated => outdated.insert(self.find_owner(token.clone()).await?),
        };

        require_account(account_id, &owner.account_id)?;
        Ok(owner.token.clone())
    }

    /// Asks the hall whose token this is. If the hall refuses it, a newer one takes its place.
    async fn find_owner(&self, mut token: SecretString) -> Result<TokenOwner> {
        let mut call = Call::get(STATE_PATH);
        call.token = Some(token.clone());
        let mut result = self.ask_for_account(&call).await;

        if self.has_new_token_after(&call, &result).await {
            token = self.http.token.get().await?;
            call.token = Some(token.clone());
            result = self.ask_for_account(&call).await;
        }

        Ok(TokenOwner {
            token,
            account_id: result?.id,
        })
    }

    async fn ask_for_account(&self, call: &Call) -> Result<Account> {
        let state = self.http.json_keeping_digits(call).await?;
        let names = &self.dialect().account;

        let Some(id) = names.id.text(&state) else {
            let problem = "the hall's state names no account";
            return Err(dialect_error(problem, &state, "account_id"));
        };

        Ok(Account {
            name: names.name.text(&state).unwrap_or_else(|| id.clone()),
            credits: names.credits.text(&state),
            id,
        })
    }
}

/// Fails if the token's account, `found_id`, is not the one whose inbox is in use.
pub fn require_account(expected_id: &str, found_id: &str) -> Result<()> {
    if expected_id == found_id {
        return Ok(());
    }

    Err(Error::failed(format!(
        "the token now belongs to account \"{found_id}\", and this inbox is that of \
         \"{expected_id}\""
    )))
}
